package launch

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/tutti/tutti/internal/topo"
)

// twoSockets numbers its 4 cores alternately on two memory nodes. CPUs 4 to 7 are their second threads.
func twoSockets() []core {
	var cpus []topo.CPU
	for id := range 8 {
		cpus = append(cpus, topo.CPU{ID: id, Core: id % 4, Cache: id % 2, NUMA: id % 2})
	}
	return coresInOrder(cpus)
}

func TestRanksGetWholeCoresFirstAndNeighboursShareANode(t *testing.T) {
	for ranks, want := range map[int]string{
		1:  "[[0 4 2 6 1 5 3 7]]",
		2:  "[[0 4 2 6] [1 5 3 7]]",
		3:  "[[0 4] [2 6] [1 5 3 7]]",
		4:  "[[0 4] [2 6] [1 5] [3 7]]",
		6:  "[[0] [4] [2 6] [1] [5] [3 7]]",
		8:  "[[0] [4] [2] [6] [1] [5] [3] [7]]",
		10: "[[0] [0] [4] [2] [6] [1] [1] [5] [3] [7]]",
	} {
		if got := fmt.Sprint(shareAll(twoSockets(), ranks)); got != want {
			t.Errorf("%d ranks: got %s, want %s", ranks, got, want)
		}
	}
}

func TestFixedSharesUseSecondThreadsLast(t *testing.T) {
	for _, c := range []struct {
		ranks, each int
		want        string
	}{
		{2, 1, "[[0] [2]]"},
		{2, 2, "[[0 2] [1 3]]"},
		{2, 3, "[[0 4 2] [1 5 3]]"},
		{4, 2, "[[0 4] [2 6] [1 5] [3 7]]"},
	} {
		if got := fmt.Sprint(shareFixed(twoSockets(), c.ranks, c.each)); got != c.want {
			t.Errorf("%d ranks of %d: got %s, want %s", c.ranks, c.each, got, c.want)
		}
	}
}

func TestSharesAreEvenOnAnyMachine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var cores []core
		cpus := 0
		for _, threads := range rapid.SliceOfN(rapid.IntRange(1, 4), 1, 20).Draw(t, "threads") {
			cores = append(cores, []int{cpus, cpus + 1, cpus + 2, cpus + 3}[:threads])
			cpus += threads
		}
		ranks := rapid.IntRange(1, 3*cpus).Draw(t, "ranks")
		shares := shareAll(cores, ranks)
		load, all := make([]int, cpus), slices.Concat(shares...)
		for _, cpu := range all {
			load[cpu]++
		}
		idle := slices.ContainsFunc(shares, func(s []int) bool { return len(s) == 0 })
		if len(shares) != ranks || idle || !slices.IsSorted(all) ||
			slices.Min(load) != max(1, ranks/cpus) || slices.Max(load) != (ranks+cpus-1)/cpus {
			t.Fatalf("%v shared as %v", cores, shares)
		}
	})
}

func TestRanksStartOnTheirCPUs(t *testing.T) {
	ids, err := topo.Allowed()
	must(t, err)
	job := script(2, `sed -n 's/^Cpus_allowed_list:\t//p' /proc/self/status`)
	job.Ranks, job.CPUsPerRank = min(len(ids), 2), 1
	var want outcome
	for _, share := range shareFixed(coresInOrder(topo.Describe(ids)), job.Ranks, 1) {
		want.stdout += fmt.Sprintln(share[0])
	}
	expect(t, run(t, job).sorted(), want.sorted())

	job = script(2, `unset OMP_NUM_THREADS OMP_THREAD_LIMIT; nproc`)
	job.Bind = BindNone
	expect(t, run(t, job), outcome{stdout: fmt.Sprintf("%d\n%[1]d\n", len(ids))})
}
