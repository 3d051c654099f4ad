package results

import (
	"maps"
	"slices"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/internal/topo"
)

// Merged returns the report with one result for each cell, set-up and method that it has several runs of.
func Merged(r *bench.Report) *bench.Report {
	merged := *r
	merged.Results = nil
	for _, runs := range GroupBy(r.Results, measurementOf) {
		merged.Results = append(merged.Results, bench.Merge(runs))
	}
	return &merged
}

// A measurement is what several runs can have in common.
type measurement struct {
	bench.Cell
	setup  string
	method bench.Method
}

func measurementOf(r bench.Result) measurement { return measurement{r.Cell, r.Setup, r.Method} }

// LargestFirst returns the order in which to measure on several numbers of ranks. Figures of different methods do not
// compare, and the method that the largest job can use, the others can use too.
func LargestFirst(sweep []int) []int {
	return slices.SortedFunc(slices.Values(sweep), func(a, b int) int { return b - a })
}

// SortByRanks puts the results in the order in which their numbers of ranks were asked for.
func SortByRanks(r *bench.Report, sweep []int) {
	slices.SortStableFunc(r.Results, func(a, b bench.Result) int { return slices.Index(sweep, a.Ranks) - slices.Index(sweep, b.Ranks) })
}

// AtLikeDistances keeps, of each cell's runs, those near the distance at which its rarest set-up has the most.
// Where the set-ups have no distance in common, it keeps all. Cells and set-ups stay in the order of their first runs, kept or not.
func AtLikeDistances(runs []bench.Result) []bench.Result {
	byCell := map[bench.Cell][]bench.Result{}
	for _, run := range runs {
		byCell[run.Cell] = append(byCell[run.Cell], run)
	}
	usual := map[bench.Cell]float64{}
	for cell, its := range byCell {
		best := 0
		for _, run := range its {
			if n := fewestNear(its, run.Distance); n > best {
				best, usual[cell] = n, run.Distance
			}
		}
	}
	inOrder := slices.Concat(GroupBy(runs, measurementOf)...)
	return slices.DeleteFunc(inOrder, func(r bench.Result) bool { return usual[r.Cell] > 0 && !topo.AreAlike(r.Distance, usual[r.Cell]) })
}

func fewestNear(runs []bench.Result, distance float64) int {
	counts := map[string]int{}
	for _, run := range runs {
		n := counts[run.Setup]
		if topo.AreAlike(run.Distance, distance) {
			n++
		}
		counts[run.Setup] = n
	}
	return slices.Min(slices.Collect(maps.Values(counts)))
}
