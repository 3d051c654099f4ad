package tune

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"time"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/cmd/tutti/internal/tune/native"
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/rules"
)

// findings name an algorithm for some of a collective's sizes.
type findings struct {
	winners map[int]string // that beat the library's own choice
	fastest map[int]string // at each size that was searched; empty where all failed
}

// search takes the calls of one collective. The end of the budget is no error.
func (t *libraryTuner) search(ctx context.Context, calls []plan.Query, algorithms []string, budget time.Duration) (findings, error) {
	var points []rules.Stop
	for _, call := range calls {
		points = append(points, rules.Stop{Query: call})
	}
	watch, failed, winners := timeByJobs(points, t.try), map[string]bool{}, map[int]string{}
	times := map[int]map[string][]float64{} // by size, once its contest has ended
	measure := func(ctx context.Context, p rules.Stop, algorithm string) (float64, error) {
		if !failed[algorithm] {
			took, err := watch(ctx, p, []coll.Rule{{Algorithm: algorithm}})
			if err == nil || algorithm == installed || ctx.Err() != nil {
				return took, cmp.Or(context.Cause(ctx), err)
			}
			failed[algorithm] = true
			t.report.leaveOut(p.Kind, "the algorithm "+algorithm, err)
		}
		return math.Inf(1), nil
	}
	err := clock(ctx, budget)(1, func(ctx context.Context) error {
		for _, p := range points {
			seen := map[string][]float64{}
			c := contest{installed, func(algorithm string) (float64, error) {
				took, err := measure(ctx, p, algorithm)
				seen[algorithm] = append(seen[algorithm], took)
				return took, err
			}}
			winner, _, _, err := c.hold(algorithms)
			if err != nil {
				return err
			}
			winners[rules.Size(p.Query)], times[rules.Size(p.Query)] = winner, seen
		}
		return nil
	})
	maps.DeleteFunc(winners, func(_ int, winner string) bool { return winner == "" || failed[winner] })
	fastest := map[int]string{}
	for size, seen := range times {
		fastest[size] = ""
		for _, algorithm := range algorithms {
			if best := fastest[size]; !failed[algorithm] && (best == "" || median(seen[algorithm]) < median(seen[best])) {
				fastest[size] = algorithm
			}
		}
	}
	return findings{winners, fastest}, err
}

// try times some cells of one collective with an algorithm for all sizes. One that hangs is stopped.
func (t *libraryTuner) try(ctx context.Context, algorithm string, cells bench.Config) error {
	var choices []native.Choice
	if algorithm != installed {
		kind, _ := rules.ParseKind(cells.Ops[0]) // the timer has spelt it
		choices = everySize(kind, algorithm)
		var stop context.CancelFunc
		ctx, stop = context.WithTimeoutCause(ctx, 10*(time.Second+t.longest), errors.New("it took over ten times as long as the library's own choice"))
		defer stop()
	}
	entrant, err := t.entrant(ctx, algorithm, choices)
	if err != nil {
		return err
	}
	t.Race.Bench = cells
	began := time.Now()
	if err = entrant.Measure(ctx, t.Race.ConfigFor(t.ranks), t.ranks); choices == nil {
		t.longest = max(t.longest, time.Since(began))
	}
	return cmp.Or(context.Cause(ctx), err)
}
