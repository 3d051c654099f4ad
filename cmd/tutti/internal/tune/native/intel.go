package native

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/tutti/tutti/cmd/tutti/internal/compare/mpilib"
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/rules"
)

// intel writes the I_MPI_ADJUST variables, as a file for a shell to source. Its algorithms have only numbers.
//
// The library reads a variable as a ladder: it heeds only the upper end of each range, and gives the last entry all
// sizes that are left. Of entries that name the same ranks it keeps just the last, so none names any.
type intel struct{ presets map[coll.Kind]int }

// fallback is the preset for sizes without a choice. It need not be what the library runs without the variable.
const fallback = "0"

var presetRange = regexp.MustCompile(`(?s)\A.{0,300}?range: 0-(\d+)`)

func adjustVariable(kind coll.Kind) string { return "I_MPI_ADJUST_" + strings.ToUpper(mpiName(kind)) }

func newIntel(ctx context.Context, library mpilib.Library) (Dialect, error) {
	cmd := exec.CommandContext(ctx, filepath.Join(filepath.Dir(library.Launcher), "impi_info"), "-a", "-e")
	cmd.Env = append(os.Environ(), "I_MPI_ROOT="+library.Prefix())
	text, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("cannot list Intel MPI's algorithms with %s: %w; install it beside the launcher", cmd.Path, err)
	}
	d := intel{map[coll.Kind]int{}}
	for _, kind := range rules.Kinds() {
		_, after, _ := strings.Cut(string(text), adjustVariable(kind)+" ")
		if m := presetRange.FindStringSubmatch(after); m != nil {
			d.presets[kind], _ = strconv.Atoi(m[1]) // the pattern has made sure
		}
	}
	return d, nil
}

func (d intel) Algorithms(kind coll.Kind) (names []string) {
	for n := range d.presets[kind] {
		names = append(names, strconv.Itoa(n+1))
	}
	return names
}

func (intel) LeavesGaps() bool { return false }

func (intel) Tuning(path string, choices []Choice) Tuning {
	var env []string
	for _, group := range byKind(choices) {
		var ranges []string
		for _, c := range withGaps(group) {
			ranges = append(ranges, fmt.Sprintf("%s:%d-%d", cmp.Or(c.Algorithm, fallback), c.Sizes.From, min(c.Sizes.To, math.MaxInt32)))
		}
		env = append(env, adjustVariable(group[0].Kind)+"="+strings.Join(ranges, ";"))
	}
	text := "# Settings for Intel MPI, from tutti tune --library. They apply to communicators of every size.\n" + exporting(env)
	return Tuning{map[string]string{path: text}, env, ". " + quoted(path) + "\n"}
}
