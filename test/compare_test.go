package test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/internal/testbed"
)

const tuttiCommand = "github.com/tutti/tutti/cmd/tutti"

func TestBenchComparesMPILibraries(t *testing.T) {
	testbed.Slow(t)
	tutti, cache := testbed.Build(t, tuttiCommand), t.TempDir()
	compare := func(t *testing.T, library testbed.MPI, variables, flags string) *exec.Cmd {
		launcher := slices.Delete(library.Launcher(t, 1), 1, 3) // without its -n
		setup := "mpi: " + variables + " " + strings.Join(launcher, " ")
		cmd := testbed.Isolated(t.Context(), t, append([]string{tutti, "bench", "--mpi", setup},
			strings.Fields("--rounds 1 --budget 1ns --format json "+flags)...)...)
		cmd.Env = append(cmd.Env, "XDG_CACHE_HOME="+cache)
		return cmd
	}

	// MPICH 4.0 and Intel MPI give wrong results for gather_init, scatter_init and allgather_init.
	for library, flags := range map[testbed.MPI]string{
		testbed.OpenMPI4: "-n 3 --roots 1 --in-place --method barrier --skew 1us --types int16 --reductions prod,bxor --overlap busy persistent",
		testbed.MPICH4:   "-n 2 --method gated --types complex64 --overlap poll bcast_init",
		testbed.IntelMPI: "-n 2 --method osu --types float64 --reductions max --in-place --overlap sleep allreduce_init",
	} {
		t.Run(library.Name+"RunsTheSameCellsTheSameWay", func(t *testing.T) {
			var stderr strings.Builder
			cmd := compare(t, library, "", flags+" --sizes 1032 all p2p nonblocking neighbors")
			cmd.Stderr = &stderr
			out, err := cmd.Output()
			var report bench.Report
			if err != nil || json.Unmarshal(out, &report) != nil || len(report.Results) < 2*(19+16+3*4+1) {
				t.Fatalf("%v\n%s%s", err, &stderr, out)
			}
			half := len(report.Results) / 2
			for i, theirs := range report.Results[half:] {
				if ours := report.Results[i]; theirs.Setup != "mpi" || theirs.Cell != ours.Cell || theirs.Method != ours.Method || theirs.Max <= 0 ||
					(theirs.Overlap == nil) != (ours.Overlap == nil) || ours.Overlap != nil && (theirs.Overlap.Computing != ours.Overlap.Computing || theirs.Overlap.Overall <= 0) {
					t.Errorf("got %#v beside %#v", theirs, ours)
				}
			}
		})
	}

	t.Run("WrongResultOfALibraryIsAnError", func(t *testing.T) {
		testbed.Programs(t, "cc")
		source, lazy := filepath.Join(cache, "lazy.c"), filepath.Join(cache, "lazy.so")
		check(t, os.WriteFile(source, []byte("int MPI_Scan(void) { return 0; }"), 0o600))
		check(t, exec.CommandContext(t.Context(), "cc", "-shared", "-o", lazy, source).Run())
		out, err := compare(t, testbed.MPICH4, "LD_PRELOAD="+lazy, "-n 2 --sizes 8 scan").CombinedOutput()
		if err == nil || !strings.Contains(string(out), "wrong result on rank") {
			t.Errorf("got %v\n%s", err, out)
		}
	})
}
