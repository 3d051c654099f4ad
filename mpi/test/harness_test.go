package test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tutti/tutti/internal/testbed"
)

var (
	build, _ = filepath.Abs("../../build")
	scratch  string // for programs, which tests share
)

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "tutti-mpi"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

var made = sync.OnceValues(func() ([]byte, error) { return exec.Command("make", "-C", "../..").CombinedOutput() })

func needLibraries(t *testing.T) {
	t.Helper()
	if testbed.Race {
		t.Skip("the race detector sees nothing of these programs")
	}
	testbed.Programs(t, "make", "cc")
	if out, err := made(); err != nil {
		t.Fatalf("make: %v\n%s", err, out)
	}
}

// A host is an MPI library, and the way that Tutti gets under it.
type host struct {
	testbed.MPI
	component bool
}

var (
	ompi4     = host{MPI: testbed.OpenMPI4}
	ompi5     = host{MPI: testbed.OpenMPI5}
	mpich4    = host{MPI: testbed.MPICH4}
	mpich5    = host{MPI: testbed.MPICH5}
	component = host{MPI: testbed.OpenMPI4, component: true}

	allHosts = []host{ompi4, ompi5, mpich4, mpich5, {MPI: testbed.StandardABI}, {MPI: testbed.IntelMPI}, {MPI: testbed.MVAPICH4}, component}
	bothWays = []host{mpich4, component} // the preload and the component
)

// under runs a subtest for each host, in parallel with other tests. Most of a short job is its launcher's sleeps.
func under(t *testing.T, hosts []host, f func(t *testing.T, h host)) {
	t.Helper()
	aloneUnder(t, hosts, func(t *testing.T, h host) {
		t.Parallel()
		f(t, h)
	})
}

// aloneUnder is for jobs that make thousands of the host's calls. Hosts spin, and so crawl without a core for each rank.
func aloneUnder(t *testing.T, hosts []host, f func(t *testing.T, h host)) {
	t.Helper()
	for _, h := range hosts {
		name := h.Name
		if h.component {
			name = "component"
		}
		t.Run(name, func(t *testing.T) { f(t, h) })
	}
}

var compiling sync.Mutex

// compile builds a file of testdata, once for each output.
func compile(t *testing.T, output string, command ...string) string {
	t.Helper()
	compiling.Lock()
	defer compiling.Unlock()
	path := filepath.Join(scratch, output)
	if _, err := os.Stat(path); err != nil {
		cmd := exec.CommandContext(t.Context(), command[0], append(command[1:], "-o", path)...)
		cmd.Dir = "testdata"
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", command, err, out)
		}
	}
	return path
}

var cc = []string{"cc", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror", "-pthread"}

func (h host) program(t *testing.T, source string) string {
	t.Helper()
	return compile(t, source+"."+h.Name, slices.Concat(cc, []string{source + ".c"}, h.CFlags(t), []string{"-lm"})...)
}

func (h host) library(t *testing.T, source string) string {
	t.Helper()
	return compile(t, source+"."+h.Name+".so", slices.Concat(cc, []string{"-shared", "-fPIC", source + ".c"}, h.CFlags(t))...)
}

// A job is one run under a host's launcher.
type job struct {
	ranks   int // 2 if zero
	env     []string
	before  string // shell commands that each rank runs first, with its number in $RANK
	without bool   // Tutti
	fails   bool
}

type output struct{ stdout, stderr string }

func (h host) run(t *testing.T, j job, command ...string) output {
	t.Helper()
	needLibraries(t)
	env := append([]string{"TUTTI_STATS=1"}, j.env...)
	if !strings.Contains(strings.Join(env, " "), "TUTTI_SITE=") { // whose file the environment would override
		env = append([]string{"TUTTI_SERVE=all"}, env...)
	}
	switch {
	case j.without:
	case h.component:
		env = append(env, h.ComponentPath(t, filepath.Join(build, "lib/openmpi")))
	default:
		command = append([]string{filepath.Join(build, "bin/tutti"), "mpi"}, command...)
	}
	if j.before != "" {
		command = append([]string{"sh", "-c", `RANK=${PMI_RANK:-$PMIX_RANK}; ` + j.before + `; exec "$@"`, "sh"}, command...)
	}
	return execute(t, j.fails, env, append(h.Launcher(t, max(2, j.ranks)), command...)...)
}

// execute runs a command in a network namespace of its own, with only loopback.
func execute(t *testing.T, fails bool, env []string, command ...string) output {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := testbed.Isolated(ctx, t, command...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Env, env...), &stdout, &stderr
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 5*time.Second
	if err := cmd.Run(); ctx.Err() != nil || (err != nil) != fails {
		t.Fatalf("%v: error %v, context %v\n%s%s", command, err, ctx.Err(), &stdout, &stderr)
	}
	return output{stdout.String(), stderr.String()}
}

// calls returns what TUTTI_STATS says of a collective.
func (o output) calls(collective string) (served, passed int) {
	if m := regexp.MustCompile(`(?m)^tutti: ` + collective + ` served=(\d+) passed=(\d+) `).FindStringSubmatch(o.stderr); m != nil {
		served, _ = strconv.Atoi(m[1])
		passed, _ = strconv.Atoi(m[2])
	}
	return served, passed
}

func (o output) servedAll(t *testing.T, collectives ...string) {
	t.Helper()
	for _, collective := range collectives {
		if served, passed := o.calls(collective); served == 0 || passed != 0 {
			t.Errorf("%s: %d calls served and %d passed on\n%s", collective, served, passed, o.stderr)
		}
	}
}

// saysOnce checks that each phrase is on stderr exactly once.
func (o output) saysOnce(t *testing.T, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if n := strings.Count(o.stderr, phrase); n != 1 {
			t.Errorf("%q appears %d times in:\n%s", phrase, n, o.stderr)
		}
	}
}

func (o output) says(t *testing.T, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if all := fmt.Sprint(o.stdout, o.stderr); !strings.Contains(all, phrase) {
			t.Errorf("%q is not in:\n%s", phrase, all)
		}
	}
}
