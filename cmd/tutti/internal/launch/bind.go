package launch

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tutti/tutti/internal/topo"
)

// Binding says whether ranks are tied to CPUs. The zero value means BindCores.
type Binding string

const (
	// BindCores gives each rank its share of the launcher's CPUs.
	BindCores Binding = "cores"
	// BindNone lets every rank run on all of them.
	BindNone Binding = "none"
)

// Cores returns how many ranks could each have a whole core, and the cgroup's leave to keep it busy.
func Cores() int {
	ids, _ := topo.Allowed()
	cores := len(coresInOrder(topo.Describe(ids)))
	return max(1, int(min(float64(cores), topo.Quota())))
}

func (job Job) checkBinding() error {
	switch {
	case job.Bind != "" && job.Bind != BindCores && job.Bind != BindNone:
		return fmt.Errorf("unknown binding %q; use --bind %s or --bind %s", job.Bind, BindCores, BindNone)
	case job.CPUsPerRank < 0:
		return fmt.Errorf("--cpus-per-rank is %d; give at least 1, or leave it out", job.CPUsPerRank)
	case job.Bind == BindNone && job.CPUsPerRank > 0:
		return errors.New("--cpus-per-rank binds ranks, and --bind none forbids it; drop one of them")
	}
	return nil
}

// bind gives the plan's ranks their shares of this process's CPUs.
func (p *plan) bind() error {
	if p.Bind == BindNone {
		return nil
	}
	ids, err := topo.Allowed()
	if err != nil {
		return fmt.Errorf("%w; use --bind none", err)
	}
	if p.CPUsPerRank > len(ids)/len(p.Ranks) {
		return fmt.Errorf("%d ranks of %d CPUs each do not fit on the %d allowed here; lower -n, or drop --cpus-per-rank",
			len(p.Ranks), p.CPUsPerRank, len(ids))
	}
	cores := coresInOrder(topo.Describe(ids))
	shares := shareAll(cores, len(p.Ranks))
	if p.CPUsPerRank > 0 {
		shares = shareFixed(cores, len(p.Ranks), p.CPUsPerRank)
	}
	for i, share := range shares {
		p.Ranks[i].CPUs = share
	}
	return nil
}

// A core lists its allowed hardware threads.
type core = []int

// coresInOrder puts cores that share a memory node or a cache next to each other. Ranks take them in this order, so
// that neighbours in rank are neighbours in the machine.
func coresInOrder(cpus []topo.CPU) []core {
	slices.SortFunc(cpus, func(a, b topo.CPU) int {
		return cmp.Or(a.NUMA-b.NUMA, a.Cache-b.Cache, a.Core-b.Core, a.ID-b.ID)
	})
	var cores []core
	for i, cpu := range cpus {
		if i == 0 || cpu.Core != cpus[i-1].Core {
			cores = append(cores, nil)
		}
		cores[len(cores)-1] = append(cores[len(cores)-1], cpu.ID)
	}
	return cores
}

// shareAll divides every CPU among the ranks, in the largest units of which there are enough: cores, threads, or turns
// on a thread.
func shareAll(cores []core, ranks int) [][]int {
	threads := slices.Concat(cores...)
	var shares [][]int
	switch {
	case ranks <= len(cores):
		for _, part := range split(cores, ranks) {
			shares = append(shares, slices.Concat(part...))
		}
	case ranks <= len(threads):
		for i, tenants := range occupy(cores, ranks) {
			shares = append(shares, split(cores[i], tenants)...)
		}
	default:
		for rank := range ranks {
			shares = append(shares, []int{threads[rank*len(threads)/ranks]})
		}
	}
	return shares
}

// shareFixed gives each rank the same number of CPUs, and uses a core's second thread only when no core is free.
func shareFixed(cores []core, ranks, each int) [][]int {
	cores = cores[:min(len(cores), ranks*each)]
	var threads []int
	for i, used := range occupy(cores, ranks*each) {
		threads = append(threads, cores[i][:used]...)
	}
	return split(threads, ranks)
}

// occupy returns how many threads of each core to use, n in all. It fills one layer of threads after another, and
// spreads the last over the machine. The cores must have n threads between them.
func occupy(cores []core, n int) []int {
	used := make([]int, len(cores))
	for n > 0 {
		var free []int
		for i, c := range cores {
			if used[i] < len(c) {
				free = append(free, i)
			}
		}
		for _, part := range split(free, min(n, len(free))) {
			used[part[0]]++
			n--
		}
	}
	return used
}

// split cuts s into n runs whose lengths differ by at most one.
func split[T any](s []T, n int) [][]T {
	parts := make([][]T, n)
	for i := range parts {
		parts[i] = s[i*len(s)/n : (i+1)*len(s)/n]
	}
	return parts
}
