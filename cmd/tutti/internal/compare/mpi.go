package compare

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/topo"
)

// driverMethods is the driver's enum method.
var driverMethods = []bench.Method{bench.Gated, bench.Barrier, bench.Loop, bench.OSU}

// driverComputings is its enum computing.
var driverComputings = []bench.Computing{"", bench.Busy, bench.Poll, bench.Sleep}

// A timing is what the driver prints for a cell.
type timing struct {
	Method, Calls int
	Times         []float64
	Before, After float64 // distances
	Overlap       *bench.Overlap
}

// MPI returns the entrant that runs the cells as an MPI program under a set-up.
func MPI(ctx context.Context, s Setup) (Entrant, error) {
	driver, err := driverFor(ctx, s.Library)
	measure := func(ctx context.Context, cfg bench.Config, ranks int) error {
		return s.measure(ctx, driver, cfg, ranks)
	}
	return Entrant{Name: s.Name, Description: s.String(), Measure: measure}, err
}

func (s Setup) measure(ctx context.Context, driver string, cfg bench.Config, ranks int) error {
	cells, err := bench.Cells(cfg, ranks)
	if err != nil {
		return err
	}
	args, env, err := s.command(ranks, runtime.NumCPU())
	if err != nil {
		return err
	}
	nodes := s.nodes(ranks)
	cmd := exec.CommandContext(ctx, s.Library.Launcher, slices.Concat(args, []string{driver}, s.arguments(cfg, cells))...)
	cmd.Env = append(withoutPreload(os.Environ()), env...)
	// A launcher that is killed outright leaves its ranks behind.
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 5*time.Second

	var output bytes.Buffer
	feed := &Feed[timing]{Rest: &output, Record: func(t timing) {
		if len(cells) > 0 && len(t.Times) > 0 && uint(t.Method) < uint(len(driverMethods)) {
			result := bench.Summarize(cells[0], t.Times)
			result.Method, result.Calls, cells = driverMethods[t.Method], t.Calls, cells[1:]
			result.Nodes, result.Distance = nodes, topo.Steady(t.Before, t.After)
			if result.Overlap = t.Overlap; t.Overlap != nil {
				t.Overlap.Computing = cfg.Overlap
			}
			cfg.Progress(result)
		}
	}}
	var errs bytes.Buffer
	cmd.Stdout, cmd.Stderr = feed, &errs
	err = cmd.Run()
	said := quote(append(errs.Bytes(), output.Bytes()...))
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w%s", s.Library.Launcher, err, said)
	case len(cells) > 0:
		return fmt.Errorf("%s ended without a time for %v%s", s.Library.Launcher, cells[0], said)
	}
	return nil
}

// nodes counts pretend ones only where Tutti is there to heed them.
func (s Setup) nodes(ranks int) int {
	switch {
	case s.Hosts != nil:
		hosts, _ := s.Hosts(ranks) // the command has been made from them
		return len(slices.Compact(hosts))
	case s.Wrapper != nil:
		return max(1, min(s.Nodes, ranks))
	}
	return 1
}

// arguments returns the command line that driver/main.c describes.
func (s Setup) arguments(cfg bench.Config, cells []bench.Cell) []string {
	bit := map[bool]int{true: 1}
	args := strings.Fields(fmt.Sprint(max(0, slices.Index(driverMethods, cfg.Method)), bit[cfg.Warm || cfg.Method == bench.OSU],
		int64(cfg.Skew), int64(cmp.Or(cfg.Budget, config.BenchBudget)), slices.Index(driverComputings, cfg.Overlap), s.Nodes, cells[0].Ranks))
	for _, c := range cells {
		op, groups := c.Call()
		args = append(args, fmt.Sprintf("%s,%d,%s,%s,%d,%d,%d",
			op, c.Bytes, cmp.Or(c.Type, "-"), cmp.Or(c.Reduction, "-"), c.Root, bit[c.InPlace], groups))
	}
	return args
}

// quote indents the first lines of a program's output, where the cause usually is, for the end of a message.
func quote(output []byte) string {
	const most = 12
	lines := strings.FieldsFunc(string(output), func(r rune) bool { return r == '\n' })
	if len(lines) == 0 {
		return ""
	}
	return "\n    " + strings.Join(lines[:min(most, len(lines))], "\n    ")
}

// withoutPreload takes Tutti out of LD_PRELOAD, where its modulefile puts it. An MPI library is to be timed alone.
func withoutPreload(environ []string) []string {
	for i, entry := range environ {
		if list, found := strings.CutPrefix(entry, "LD_PRELOAD="); found {
			libraries := strings.FieldsFunc(list, func(r rune) bool { return r == ':' || r == ' ' })
			libraries = slices.DeleteFunc(libraries, func(path string) bool { return filepath.Base(path) == "libtutti-mpi.so" })
			environ[i] = "LD_PRELOAD=" + strings.Join(libraries, ":")
		}
	}
	return environ
}
