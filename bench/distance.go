package bench

import (
	"context"

	"github.com/tutti/tutti"
)

// distance times the gate if there are two ranks, with a CPU each. Otherwise it returns 0.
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
