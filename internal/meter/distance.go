package meter

import (
	"context"
	"maps"
	"slices"

	"github.com/tutti/tutti"
)

// distance times the gate, if it is two ranks' and they have a CPU each. Else it returns 0.
func (t *timer) distance(ctx context.Context) (float64, error) {
	const tries, passes = 9, 200
	if t.Method != Gated || t.gate == nil || t.gate.ranks != 2 || t.gate.spins == 0 {
		return 0, nil
	}
	times := make([]float64, tries)
	for i := range times {
		start := nanotime()
		for range passes {
			if err := t.gate.pass(ctx); err != nil {
				return 0, err
			}
		}
		times[i] = float64(nanotime()-start) / passes / 1e3
	}
	agreed := []float64{median(times)}
	err := tutti.Allreduce(ctx, t.world, agreed, agreed, tutti.Max)
	return agreed[0], err
}

func areAlike(a, b float64) bool { return a > 0 && b > 0 && max(a, b) < 1.5*min(a, b) }

// Steady returns a result's Distance, given those before and after it.
func Steady(before, after float64) float64 {
	if !areAlike(before, after) {
		return 0
	}
	return rounded((before + after) / 2)
}

// AtLikeDistances keeps, of each cell's runs, those near the distance at which its rarest set-up has the most.
// Where the set-ups have no distance in common, it keeps all.
func AtLikeDistances(runs []Result) []Result {
	byCell := map[Cell][]Result{}
	for _, run := range runs {
		byCell[run.Cell] = append(byCell[run.Cell], run)
	}
	usual := map[Cell]float64{}
	for cell, its := range byCell {
		best := 0
		for _, run := range its {
			if n := fewestNear(its, run.Distance); n > best {
				best, usual[cell] = n, run.Distance
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(runs), func(r Result) bool { return usual[r.Cell] > 0 && !areAlike(r.Distance, usual[r.Cell]) })
}

func fewestNear(runs []Result, distance float64) int {
	counts := map[string]int{}
	for _, run := range runs {
		n := counts[run.Setup]
		if areAlike(run.Distance, distance) {
			n++
		}
		counts[run.Setup] = n
	}
	return slices.Min(slices.Collect(maps.Values(counts)))
}
