package compare

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/cmd/tutti/internal/compare/mpilib"
	"github.com/tutti/tutti/internal/testbed"
)

func TestEntrantsTakeTurnsAndOneThatFailsDropsOut(t *testing.T) {
	var turns []string
	entrant := func(name string, err error) Entrant {
		return Entrant{Name: name, Measure: func(_ context.Context, cfg bench.Config, ranks int) error {
			if turns = append(turns, name+" "+string(cfg.Method)); err == nil {
				cfg.Progress(bench.Summarize(bench.Cell{Op: "barrier", Ranks: ranks}, []float64{float64(len(turns))}))
			}
			return err
		}}
	}
	broken := errors.New("broken")
	report, err := Run(t.Context(), Config{
		Ranks: []int{4}, CPUs: 2, Rounds: 2, Entrants: []Entrant{entrant("a", nil), entrant("b", nil), entrant("c", broken)},
	})
	if want := []string{"a loop", "b loop", "c loop", "b loop", "a loop"}; !slices.Equal(turns, want) || !errors.Is(err, broken) {
		t.Fatalf("got %v, %v", turns, err)
	}
	if r := report.Results; len(r) != 2 || r[0].Setup != "a" || !slices.Equal(r[0].Samples, []float64{1, 5}) {
		t.Errorf("got %#v", r)
	}
}

func TestFeedFindsRecordsAmongOtherOutput(t *testing.T) {
	var got []int
	var rest strings.Builder
	feed := &Feed[int]{Record: func(n int) { got = append(got, n) }, Rest: &rest}
	for _, part := range []string{"warning\ntutti-be", "nch 1", "2\n[0] tutti-bench 3\n"} {
		fmt.Fprint(feed, part)
	}
	if !slices.Equal(got, []int{12, 3}) || rest.String() != "warning\n" {
		t.Errorf("got %v and %q", got, &rest)
	}
}

func TestSetupIsReadLikeACommand(t *testing.T) {
	s, launcher, err := splitSetup(`sm: A=1 B='x y' mpiexec --mca a "b c" D=2`)
	if got := fmt.Sprintf("%s %q %s %q", s.Name, s.Env, launcher, s.Flags); err != nil || got != `sm ["A=1" "B=x y"] mpiexec ["--mca" "a" "b c" "D=2"]` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestBadSetupGetsLineAndCause(t *testing.T) {
	for line, want := range map[string]string{
		"a: A=1": "the launcher is missing", "mpiexec 'x": "quote is not closed", "mpiexec --np 4": "give -n to tutti",
		"/missing/mpiexec": "no such file", "true # no MPI": "names none of",
	} {
		path := filepath.Join(t.TempDir(), "setups")
		if err := os.WriteFile(path, []byte("\ufeff# ours\r\n\r\n"+line), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := ReadSetups(t.Context(), path); !strings.Contains(fmt.Sprint(err), path+":3: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func FuzzSplitSetup(f *testing.F) {
	f.Add(`sm: A=1 B='x y' mpiexec --mca a "b c"`)
	f.Fuzz(func(t *testing.T, text string) {
		if _, launcher, err := splitSetup(text); err == nil && assignment.MatchString(launcher) {
			t.Errorf("%q has the launcher %q", text, launcher)
		}
	})
}

func TestDescriptionKeepsNoSecret(t *testing.T) {
	s := Setup{Env: []string{"TUTTI_JOB_KEY=secret", "A=1"}, Flags: []string{"-genv", "TUTTI_JOB_KEY", "secret"}}
	if got := s.String(); strings.Contains(got, "secret") || !strings.Contains(got, "A=1") {
		t.Errorf("got %s", got)
	}
}

func TestLauncherIsToldHostsAndBindingUnlessTheUserDid(t *testing.T) {
	hosts := func(int) ([]string, error) { return []string{"a", "a", "b"}, nil }
	mpich, ompi := mpilib.Library{Family: mpilib.MPICH}, mpilib.Library{Family: mpilib.OpenMPI}
	for want, s := range map[string]Setup{
		"-n 3": {Library: mpich},
		"-n 3 -bind-to core -hosts a:2,b:1 t mpi": Setup{Library: mpich, Hosts: hosts}.Underneath("t"),
		"-n 3 --oversubscribe --bind-to none":     {Library: ompi},
		"-n 3 --oversubscribe --bind-to=hwthread": {Library: ompi, Flags: []string{"--bind-to=hwthread"}},
	} {
		if args, _, err := s.command(3, 2); err != nil || strings.Join(args, " ") != want {
			t.Errorf("got %v, %v; want %s", args, err, want)
		}
	}
}

func TestDriverCompilesWithoutWarnings(t *testing.T) {
	testbed.Programs(t, "cc")
	files, _ := filepath.Glob("driver/*.c")
	args := append(strings.Fields("-std=gnu11 -Wall -Wextra -Werror -fsyntax-only -Idriver/abi"), files...)
	if out, err := exec.CommandContext(t.Context(), "cc", args...).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestAnMPILibraryIsTimedWithoutTuttisPreload(t *testing.T) {
	got := withoutPreload([]string{"A=1", "LD_PRELOAD=/opt/lib/libtutti-mpi.so:other.so"})
	if want := []string{"A=1", "LD_PRELOAD=other.so"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
