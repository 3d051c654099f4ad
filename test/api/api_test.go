package api

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/rules"
	"github.com/tutti/tutti/internal/testbed"
)

const (
	module     = "github.com/tutti/tutti"
	recordFile = "api.txt"
)

var record = flag.Bool("record", false, "add what is new to "+recordFile)

// Each line is one promise. So a change shows as a line that has gone, and one that is new.
func TestWhatWasPromisedIsKept(t *testing.T) {
	if testbed.Race {
		t.Skip("the race detector has nothing to see here")
	}
	promised := lines(read(t, recordFile))
	present := slices.Concat(goAPI(t), header(read(t, "../../mpi/include/tutti.h")), symbols(t),
		commands(t, testbed.Build(t, module+"/cmd/tutti")), settings(), algorithms())
	if gone := without(promised, present); gone != nil {
		t.Errorf("users rely on these, which are gone or changed; put them back:\n%s", strings.Join(gone, "\n"))
	}
	switch added := without(present, promised); {
	case added == nil:
	case *record && !t.Failed():
		all := slices.Compact(slices.Sorted(slices.Values(present)))
		check(t, os.WriteFile(recordFile, []byte(strings.Join(all, "\n")+"\n"), 0o666))
	default:
		t.Errorf("these are new; to promise them for good, run go test ./test/api -record:\n%s", strings.Join(added, "\n"))
	}
}

// Each name is a promise for good, so a package that wants more must be worth it.
func TestPackagesForRuntimesExportLittle(t *testing.T) {
	const most = 64
	name := regexp.MustCompile(`(?m)^go (coll|sm|tuned|hier|bootstrap|mpool|transport|transporttest|shm|tcp|verbs|ofi|ucx)\.\w+ `)
	if n := len(name.FindAllString(read(t, recordFile), -1)); n == 0 || n > most {
		t.Errorf("they export %d names, and may have %d", n, most)
	}
}

// Stored rules hold their names.
func algorithms() (api []string) {
	for _, kind := range rules.Kinds() {
		for _, name := range rules.Algorithms(kind) {
			api = append(api, fmt.Sprint("algorithm ", kind, " ", name))
		}
	}
	return api
}

func settings() (api []string) {
	for _, setting := range config.Table {
		api = append(api, "setting "+setting.Name)
	}
	return api
}

var (
	commandList = regexp.MustCompile(`Available Commands:\n((?:  .*\n)+)`)
	flagLine    = regexp.MustCompile(`(?m)^  (?:(-\w),|   ) (--[\w-]+)( \S)?`)
)

// commands reads the help, so what is hidden there is no promise.
func commands(t *testing.T, program string, path ...string) (api []string) {
	name := strings.Join(append([]string{"command tutti"}, path...), " ")
	help := run(t, slices.Concat([]string{program}, path, []string{"--help"})...)
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		short, long := match[1], match[2]
		if match[3] != "" {
			long += " VALUE"
		}
		if api = append(api, name+" "+long); short != "" {
			api = append(api, name+" "+short+" = "+long)
		}
	}
	if list := commandList.FindStringSubmatch(help); list != nil {
		for _, line := range lines(list[1]) {
			api = append(api, commands(t, program, append(slices.Clip(path), strings.Fields(line)[0])...)...)
		}
	}
	return api
}

func without(list, others []string) (rest []string) {
	for _, line := range list {
		if !slices.Contains(others, line) {
			rest = append(rest, line)
		}
	}
	return rest
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

func run(t *testing.T, command ...string) string {
	t.Helper()
	var complaints strings.Builder
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Env, cmd.Stderr = testbed.Environ(), &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command, err, &complaints)
	}
	return string(out)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
