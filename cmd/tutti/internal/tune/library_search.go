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

// search takes the calls of one collective, and returns the algorithm that beats the library's own choice at each size
// where one does. The end of the budget is no error.
func (t *libraryTuner) search(ctx context.Context, calls []plan.Query, algorithms []string, budget time.Duration) (winners map[int]string, visited int, _ error) {
	var points []rules.Stop
	for _, call := range calls {
		points = append(points, rules.Stop{Query: call})
	}
	watch, failed, winners := timeByJobs(points, t.try), map[string]bool{}, map[int]string{}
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
			c := contest{installed, func(algorithm string) (float64, error) { return measure(ctx, p, algorithm) }}
			winner, _, _, err := c.hold(algorithms)
			if err != nil {
				return err
			}
			winners[rules.Size(p.Query)] = winner
		}
		return nil
	})
	visited = len(winners)
	maps.DeleteFunc(winners, func(_ int, winner string) bool { return winner == "" || failed[winner] })
	return winners, visited, err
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
