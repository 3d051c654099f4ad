package native

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/cmd/tutti/internal/compare"
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/testbed"
)

// isolated returns a library's set-up, whose jobs have no network but loopback.
func isolated(t *testing.T, library testbed.MPI) compare.Setup {
	t.Helper()
	command := library.Launcher(t, 1)
	setup, err := compare.ParseSetup(t.Context(), command[0]+" "+strings.Join(command[3:], " "))
	if err != nil {
		t.Fatal(err)
	}
	return setup
}

// saved writes a tuning's files, and returns the variables that load them.
func saved(t *testing.T, tuning Tuning) []string {
	t.Helper()
	for path, text := range tuning.Files {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return tuning.Env
}

// The algorithms here cannot make the call, so a job fails exactly where the library follows the file.
func TestLibrariesFollowTheFileForItsSizesAndRanksOnly(t *testing.T) {
	for _, c := range []struct {
		library         testbed.MPI
		file, algorithm string
	}{
		{testbed.OpenMPI4, "f.conf", "two_proc"}, {testbed.OpenMPI5, "f.conf", "two_proc"},
		{testbed.MPICH4, "f.json", "pairwise_sendrecv_replace"}, {testbed.MPICH5, "f.json", "pairwise_sendrecv_replace"},
	} {
		t.Run(c.library.Name, func(t *testing.T) {
			if testbed.Slow(t); !testbed.InIsolation(t) {
				return
			}
			setup, path := isolated(t, c.library), filepath.Join(t.TempDir(), c.file)
			dialect, err := Of(t.Context(), setup, 3, path)
			if err != nil {
				t.Fatal(err)
			}
			setup.Env = saved(t, dialect.Tuning(path, []Choice{{coll.Alltoall, coll.Range{From: 64, To: 128}, c.algorithm}}))
			entrant, err := compare.MPI(t.Context(), setup)
			if err != nil {
				t.Fatal(err)
			}
			for _, job := range []struct {
				ranks   int
				sizes   []int
				follows bool
			}{{3, []int{60, 132}, false}, {4, []int{64}, false}, {3, []int{64}, true}, {3, []int{128}, true}} {
				cfg := bench.Config{Ops: []string{"alltoall"}, Sizes: job.sizes, Method: bench.Loop, Budget: 1, Progress: func(bench.Result) {}}
				if err := entrant.Measure(t.Context(), cfg, job.ranks); (err != nil) != job.follows {
					t.Errorf("%+v: got %v", job, err)
				}
			}
		})
	}
}

// Algorithms add in different orders, so the bits of a sum show which has run.
func TestLibrariesFollowEachRangeOfTheFile(t *testing.T) {
	for _, c := range []struct {
		library                testbed.MPI
		file, inGaps, one, two string
	}{
		{testbed.OpenMPI4, "f.conf", "", "basic_linear", "recursive_halving"}, {testbed.OpenMPI5, "f.conf", "", "basic_linear", "recursive_halving"},
		{testbed.MPICH4, "f.json", "", "recursive_doubling", "pairwise"}, {testbed.MPICH5, "f.json", "", "recursive_doubling", "pairwise"},
		{testbed.IntelMPI, "f.sh", fallback, "1", "3"},
	} {
		t.Run(c.library.Name, func(t *testing.T) {
			if testbed.Slow(t); !testbed.InIsolation(t) {
				return
			}
			program, path := filepath.Join(t.TempDir(), "sums"), filepath.Join(t.TempDir(), c.file)
			if out, err := exec.Command("cc", append([]string{"-o", program, "testdata/sums.c"}, c.library.CFlags(t)...)...).CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			dialect, err := Of(t.Context(), isolated(t, c.library), 4, path)
			if err != nil {
				t.Fatal(err)
			}
			sums := func(choices ...Choice) []string {
				command := append(c.library.Launcher(t, 4), program, "508", "512", "1020", "1024", "2048", "2052")
				cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
				if choices[0].Algorithm != "" {
					cmd.Env = append(os.Environ(), saved(t, dialect.Tuning(path, choices))...)
				}
				out, err := cmd.Output()
				if err != nil {
					t.Fatalf("%v: %s", err, out)
				}
				return strings.Fields(string(out))
			}
			choice := func(algorithm string, from, to int) Choice {
				return Choice{coll.ReduceScatter, coll.Range{From: from, To: to}, algorithm}
			}
			gaps, one, two := sums(choice(c.inGaps, 0, plan.Unlimited)), sums(choice(c.one, 0, plan.Unlimited)), sums(choice(c.two, 0, plan.Unlimited))
			got, want := sums(choice(c.one, 512, 1023), choice(c.two, 1024, 2048)), []string{gaps[0], one[1], one[2], two[3], two[4], gaps[5]}
			if !slices.Equal(got, want) || one[2] == two[2] {
				t.Errorf("the file gives %v; want the pieces of %v, %v and %v", got, gaps, one, two)
			}
		})
	}
}

func TestVersion6GetsSizesOfAllBlocks(t *testing.T) {
	text := openMPI{4}.Tuning("/f.json", []Choice{
		{coll.Alltoall, coll.Range{From: 0, To: 99}, "modified_bruck"}, {coll.Bcast, coll.Range{From: 512, To: plan.Unlimited}, "pipeline:64K"},
	}).Files["/f.json"]
	var got, want any
	_ = json.Unmarshal([]byte(`{"rule_file_version": 3, "module": "tuned", "collectives": {
		"alltoall": [{"comm_size_min": 4, "comm_size_max": 4, "rules": [{"msg_size_min": 0, "msg_size_max": 399, "alg": 3}]}],
		"bcast": [{"comm_size_min": 4, "comm_size_max": 4, "rules": [{"msg_size_min": 512, "msg_size_max": "inf", "alg": 3, "seg_size": 65536}]}]}}`), &want)
	if err := json.Unmarshal([]byte(text), &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %s, %v", text, err)
	}
}
