package ompirules

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/rules"
	"github.com/tutti/tutti/internal/testbed"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func sample(name string) string { return string(must(os.ReadFile("testdata/" + name))) }

func bookOf(text string) *rules.Book { return must(rules.New(must(rules.Parse("f", text)))) }

func spell(list []coll.Rule) string {
	_, table, _ := strings.Cut(rules.Format(list), "algorithm\n")
	return strings.Join(strings.Fields(strings.ReplaceAll(strings.TrimSpace(table), "\n", "; ")), " ")
}

func TestImport(t *testing.T) {
	for _, test := range []struct{ text, want, note string }{
		{sample("openmpi-rules.conf"), "allreduce 1- 0-65535 recursive_doubling; allreduce 1- 64K- ring; " +
			"bcast 1-7 * knomial; bcast 8- 0-262143 knomial; bcast 8- 256K- chain:32K", ""},
		{"1 0x7 1 2 2 0 0 0 0 010 3 0 0", "bcast 1- 8- chain:1G", ""},
		{"rule-file-version-2\n1 2 1 2 2\n0 3 0 0 5\n9 4 0 0\n", "allreduce 1- 0-8 recursive_doubling; allreduce 1- 9- ring", "f:3: a limit on requests"},
		{"1 3 3 1 0 4 2 0 3 0 0 4097 2 0 0 5 0", "alltoall 4 0-1K bruck; alltoall 4 1025- pairwise", "by all its blocks"},
		{"1 2 1 2 1\n0 2 0 0", "", "f:2: nonoverlapping of allreduce has no counterpart"},
		{"1 2 1 2 1\n0 77 0 0", "", "f:2: algorithm 77 of allreduce"},
		{"1 5 1 2 1 0 1 0 0", "", "no rules for alltoallw"},
		{"1 14 1 2 2 0 2 0 0 64 1 0 0", "scan 1- * recursive_doubling", "only the entry for 0 bytes"},
		{"0\n2 1 2 1 0 3 0 0", "", "f:2: the counts above end the rules"},
	} {
		list, notes, err := Import("f", test.text)
		if got := spell(list); err != nil || got != test.want || !strings.Contains(fmt.Sprint(notes), test.note) || test.note == "" && notes != nil {
			t.Errorf("%q: got %q, %q, %v", test.text, got, notes, err)
		}
	}
}

func TestBadFileGetsItsLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                              "f:1: the file ends before the number of collectives",
		"1 2 1 2 2\n0 3 0 0":            "f:2: the file ends before a message size",
		"1 2 1 2 2\n0 3 0 0\n64K 4 0 0": `f:3: "64k" is not a message size`,
		"1 2 1 2 1\n8 3 0 0":            "f:2: the first message size is 8",
		"1 2 2 8 0\n4 0":                "f:2: the communicator size 4 comes after 8",
		"1\n22":                         "f:2: Open MPI has no collective 22",
		"1 2 1 -2":                      `"-2" is not a communicator size`,
		"rule-file-version-3":           "a version that Tutti does not know",
		`{"collectives": {}}`:           "this is JSON",
	} {
		if _, _, err := Import("f", text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestExportSaysWhatHasNoCounterpart(t *testing.T) {
	for rule, want := range map[string]string{
		"allreduce * * shm_tree":    "shm_tree is no algorithm over messages",
		"allreduce * * double_tree": "double_tree has no counterpart in allreduce",
		"bcast * * knomial:8":       "the parameter of knomial:8 has no counterpart in bcast; written as binomial",
		"gatherv * * linear":        "coll_tuned has no rules for gatherv",
		"scan * 1K- chain":          "Open MPI cannot tell the calls of scan from 1024 bytes up",
	} {
		if _, notes := Export(bookOf("tutti rules 1\n" + rule)); len(notes) != 1 || !strings.HasPrefix(notes[0], "f:2: "+want) {
			t.Errorf("%s: got %q", rule, notes)
		}
	}
}

func TestExportedBruckHasARadix(t *testing.T) {
	if text, _ := Export(bookOf("tutti rules 1\nallgather * * bruck")); !strings.Contains(text, " 0 2 2 0 # bruck\n") {
		t.Errorf("got %s", text)
	}
}

// Open MPI drops a bad file in silence, so this watches which of its functions run, on both sides of each limit.
func TestOpenMPIRunsWhatTheExportNames(t *testing.T) {
	const want = `allreduce 1024 allreduce_intra_ring
allreduce 1025 allreduce_intra_ring_segmented
allreduce 4096 allreduce_intra_redscat_allgather
allreduce 4097 allreduce_intra_recursivedoubling
bcast 1024 bcast_intra_pipeline
bcast 1025 bcast_intra_bintree
bcast 4096 bcast_intra_knomial
bcast 4097 bcast_intra_scatter_allgather
bcast 8193 bcast_intra_binomial
reduce 1024 reduce_intra_pipeline
reduce 1025 reduce_intra_binary
reduce 4096 reduce_intra_redscat_gather
reduce 4097 reduce_intra_binomial
reduce_scatter 256 reduce_scatter_block_intra_recursivehalving
allgather 256 allgather_intra_ring
allgather 257 allgather_intra_bruck
allgather 513 allgather_intra_recursivedoubling
alltoall 1024 alltoall_intra_pairwise
alltoall 1025 alltoall_intra_bruck
gather 1024 gather_intra_basic_linear
gather 1025 gather_intra_binomial
scatter 1024 scatter_intra_basic_linear
scatter 1025 scatter_intra_binomial
scan 8 scan_intra_recursivedoubling
exscan 8 exscan_intra_recursivedoubling
barrier 0 barrier_intra_bruck
`
	var calls []string
	watched := "-DWATCHED="
	for line := range strings.Lines(want) {
		fields := strings.Fields(line)
		calls, watched = append(calls, fields[:2]...), watched+"WATCH("+fields[2]+")"
	}
	text, _ := Export(bookOf(sample("every.rules")))
	for _, library := range []testbed.MPI{testbed.OpenMPI4, testbed.OpenMPI5} {
		t.Run(library.Name, func(t *testing.T) {
			t.Parallel()
			testbed.Programs(t, "gcc")
			file, program := filepath.Join(t.TempDir(), "rules"), filepath.Join(t.TempDir(), "witness")
			flags := append([]string{"-rdynamic", watched, "-o", program, "testdata/witness.c"}, library.CFlags(t)...)
			if out, err := exec.CommandContext(t.Context(), "gcc", flags...).CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			if err := os.WriteFile(file, []byte(text), 0o666); err != nil {
				t.Fatal(err)
			}
			load := []string{"--mca", "coll_tuned_use_dynamic_rules", "1", "--mca", "coll_tuned_dynamic_rules_filename", file, program}
			got, err := testbed.Isolated(t.Context(), t, slices.Concat(library.Launcher(t, 4), load, calls)...).CombinedOutput()
			if err != nil || !strings.Contains(string(got), want) {
				t.Errorf("%v\n%s", err, got)
			}
		})
	}
}

func FuzzImport(f *testing.F) {
	every, _ := Export(bookOf(sample("every.rules")))
	f.Add(every)
	f.Add(sample("openmpi-rules.conf"))
	f.Fuzz(func(t *testing.T, text string) {
		list, _, err := Import("f", text)
		if err != nil {
			return
		}
		exported, _ := Export(bookOf(rules.Format(list)))
		if _, _, err := Import("f", exported); err != nil {
			t.Errorf("the export of %q does not load: %v", text, err)
		}
	})
}
