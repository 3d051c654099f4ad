package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tutti/tutti/bench"
)

// cellsOf runs a command that prints a report, and describes each result.
func cellsOf(t *testing.T, describe func(bench.Result) string, args ...string) string {
	t.Helper()
	status, stdout, stderr := command(t, append(args, "--format", "json")...)
	var report bench.Report
	if err := json.Unmarshal([]byte(stdout), &report); status != 0 || err != nil {
		t.Fatalf("got %d, %q, %q", status, stdout, stderr)
	}
	var cells []string
	for _, r := range report.Results {
		cells = append(cells, describe(r))
	}
	return strings.Join(cells, ", ")
}

func TestBenchStartsAJobForEachRoundAndNumberOfRanks(t *testing.T) {
	got := cellsOf(t, func(r bench.Result) string { return fmt.Sprint(r.Bytes, r.Ranks, len(r.Samples)) },
		"bench", "--budget", "1ms", "--sizes", "8..100x8", "--sweep", "1,2", "--rounds", "2", "bcast")
	if want := "8 1 2, 64 1 2, 8 2 2, 64 2 2"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBenchSweepsInsideALaunchersJob(t *testing.T) {
	got := cellsOf(t, func(r bench.Result) string { return fmt.Sprint(r.Ranks, " ", r.Method) },
		"run", "-n", "3", self(t), "bench", "--budget", "1ms", "--method", "loop", "--sweep", "2,3", "barrier")
	if want := "2 loop, 3 loop"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBenchNamesTheAlgorithmThatWasForced(t *testing.T) {
	got := cellsOf(t, func(r bench.Result) string { return fmt.Sprint(r.Algorithm, " ", r.Method) },
		"bench", "-n", "2", "--nodes", "2", "--budget", "1ms", "--method", "gated", "--sizes", "8", "--algorithm", "ring", "allreduce")
	if want := "ring barrier"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestCompareTellsCIByItsStatus(t *testing.T) {
	file := func(microseconds string) string {
		path := filepath.Join(t.TempDir(), "osu.txt")
		run := "# OSU MPI Latency Test v7.0\n# Size  Latency (us)\n8 " + microseconds + "\n"
		if err := os.WriteFile(path, []byte(strings.Repeat(run, 5)), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for time, want := range map[string]int{"0.5": 0, "1.04": 0, "1.2": 1, "1,2": 2} {
		if status, stdout, stderr := command(t, "bench", "compare", file("1.0"), file(time)); status != want {
			t.Errorf("1.0 against %s: got %d, %q, %q; want %d", time, status, stdout, stderr, want)
		}
	}
}

func TestBadBenchLineStartsNothing(t *testing.T) {
	for line, want := range map[string]string{
		"--sizes 0..8":        "rises from above 0",
		"--sizes 8..1Kx1":     "is not a range",
		"--sizes 8:1024":      "8..1M",
		"--sizes 8-1M":        "8..1M",
		"--sweep 2,0":         "numbers from 1",
		"--sweep 2 -n 2":      "leave one out",
		"-n 1 pingpong":       "between two ranks",
		"-o plot.gif":         "end its name in",
		"-o /missing/a.json":  "choose another directory",
		"--mpi /missing/exec": "give the path of an mpiexec",
		"compare a.json":      "name two files",
		"show /dev/zero":      "over 64 MiB",
	} {
		status, stdout, stderr := command(t, strings.Fields("bench "+line)...)
		if status != 2 || stdout != "" || !strings.Contains(stderr, want) || strings.Count(stderr, "\n") != 1 {
			t.Errorf("%s: got %d, %q, %q; want %q", line, status, stdout, stderr, want)
		}
	}
}

func TestBenchWarnsOfAForcedAlgorithmThatNoCellUsed(t *testing.T) {
	for line, want := range map[string]string{
		"-n 2 --algorithm ring":                    "ring: it runs between nodes",
		"--nodes 2 -n 2 --algorithm bruck":         "bruck: it applies only to allgather, alltoall",
		"--nodes 2 -n 2 --algorithm shm_tree":      "shm_tree: it runs inside a node",
		"-n 2 --algorithm shm_tree --sizes 1M":     "shm_tree: it cannot make these calls",
		"--nodes 2 -n 4 --algorithm ring,shm_tree": "",
	} {
		if !strings.Contains(line, "--sizes") {
			line += " --sizes 1K"
		}
		status, _, stderr := command(t, strings.Fields("bench --budget 1ms allreduce "+line)...)
		if status != 0 || !strings.Contains(stderr, want) || strings.Count(stderr, "\n") != min(1, len(want)) {
			t.Errorf("%s: got %d, %q; want %q", line, status, stderr, want)
		}
	}
}

func TestSweepHasOneMethod(t *testing.T) {
	// One rank by itself would be gated.
	for _, start := range [][]string{{"bench", "--nodes", "2"}, {"run", "-n", "2", "--nodes", "2", self(t), "bench"}} {
		got := cellsOf(t, func(r bench.Result) string { return fmt.Sprint(r.Ranks, " ", r.Method) },
			append(start, "--budget", "1ms", "--sweep", "1,2", "barrier")...)
		if got != "1 barrier, 2 barrier" && got != "1 loop, 2 loop" {
			t.Errorf("%s: got %s", start[0], got)
		}
	}
}

func TestFormatsGoByTheirExtensionsToo(t *testing.T) {
	if got := succeed(t, "bench", "show", "--format", "md", "../../cmd/tutti/internal/compare/results/testdata/version1.json"); !strings.Contains(got, " | ") {
		t.Errorf("got %s", got)
	}
}
