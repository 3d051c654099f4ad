package results

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tutti/tutti/bench"
)

// IsTutti reports whether a set-up is Tutti, by itself or underneath an MPI library.
func IsTutti(setup string) bool {
	name, _, _ := strings.Cut(setup, " (") // Join's addition
	return name == "tutti" || strings.HasSuffix(name, "+tutti")
}

// Speedups says how each set-up with Tutti did against the best without it. It has no rows if there is no such pair.
// A sweep has rows for each number of ranks.
func Speedups(report *bench.Report) Table {
	t := Table{
		Header: []string{"speed-up of", "over its host", "over the best MPI", "worst cell", "best cell"}, Labels: 1,
		Notes: []string{"Geometric means over the cells, compared round by round, with their 95 % intervals where there are six rounds.",
			"The best MPI is the fastest set-up without Tutti in each cell."},
	}
	sweep := GroupBy(report.Results, func(r bench.Result) int { return r.Ranks })
	if len(sweep) > 1 {
		t.Header = slices.Insert(t.Header, 1, "ranks")
	}
	unproved := false
	for _, results := range sweep {
		part := &bench.Report{Results: results}
		overBest, overHost := speedups(part)
		for _, setup := range Setups(part) {
			ratios := overBest[setup]
			if len(ratios) == 0 {
				continue
			}
			mean, meanOverHost := MeanOf(ratios), MeanOf(overHost[setup])
			row := []string{setup, meanOverHost.String(), mean.String(),
				slices.MinFunc(ratios, byMedian).String(), slices.MaxFunc(ratios, byMedian).String()}
			if len(sweep) > 1 {
				row = slices.Insert(row, 1, strconv.Itoa(results[0].Ranks))
			}
			t.Rows = append(t.Rows, row)
			unproved = unproved || !mean.HasInterval()
			doubt := func(ratio Ratio, rival string) {
				if ratio.isTooNoisy() {
					t.Notes = append(t.Notes, fmt.Sprintf("The run was too noisy to tell whether %s is faster than %s on %d ranks.", setup, rival, results[0].Ranks))
				}
			}
			doubt(meanOverHost, "its host")
			doubt(mean, "the best MPI")
		}
	}
	if unproved {
		t.Notes = append(t.Notes, "A mean without an interval may be noise: its set-ups did not take turns in six rounds of one race.")
	}
	return t
}

// speedups returns the ratios of each set-up with Tutti, cell by cell.
func speedups(report *bench.Report) (overBest, overHost map[string][]Ratio) {
	overBest, overHost = map[string][]Ratio{}, map[string][]Ratio{}
	add := func(to map[string][]Ratio, r, base bench.Result) {
		if ratio := Speedup(r, base); len(ratio) > 0 {
			to[r.Setup] = append(to[r.Setup], ratio)
		}
	}
	for _, cell := range ByCell(report.Results) {
		best, _ := BestRival(cell)
		bySetup := map[string]bench.Result{}
		for _, r := range cell {
			bySetup[r.Setup] = r
		}
		for _, r := range cell {
			if IsTutti(r.Setup) {
				add(overBest, r, best)
			}
			if host, found := strings.CutSuffix(r.Setup, "+tutti"); found {
				add(overHost, r, bySetup[host])
			}
		}
	}
	return overBest, overHost
}
