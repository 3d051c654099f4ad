// Package tune measures algorithms on a job, and writes the rules that choose the fastest.
//
// A call is broken into the questions that it puts to the layers of the rules. Each is a point, at which the layer's
// candidates have a contest. Rank 0 runs the search, and tells the other ranks what to time.
package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/rules"
)

// A Config says what to tune. Only rank 0's counts.
type Config struct {
	Output  string // the rules file; any rules that it has are the starting point
	Budget  time.Duration
	Kinds   []coll.Kind // all, if empty
	Sizes   []int       // as in package bench; a ladder from 8 bytes to 4 MiB, if empty
	Stats   string      // a file with a program's statistics, whose calls replace those sizes
	Predict int         // write rules for up to so many nodes

	warning string // for the report and the file
}

// The shares of the budget at which phases end. One that ends early leaves its time to the next.
const (
	calibrationEnds = 0.2
	contestsEnd     = 0.75
	crossoversEnd   = 0.9
)

// Run tunes a job. All its ranks call it, and rank 0 gets the report. If ctx ends there, the file keeps what has been
// found, and the report comes with an error.
func Run(ctx context.Context, world *tutti.Comm, cfg Config) (*Report, error) {
	// A context that ended in a call would break the communicator, so it is looked at between measurements.
	steady := context.WithoutCancel(ctx)
	w, err := newWorker(steady, world)
	if err != nil {
		return nil, err
	}
	defer w.close()
	if cfg.warning, err = loadWarning(steady, world); err != nil {
		return nil, err
	}
	if world.Rank() != 0 {
		if err = w.serve(steady); err == nil {
			_, err = loadWarning(steady, world)
		}
		return nil, err
	}
	report, err := lead(ctx, cfg, w.layout, engine.Of(world).Rules().Rules, w.time)
	if stopErr := w.stop(steady); stopErr != nil {
		return report, cmp.Or(err, stopErr)
	}
	late, lateErr := loadWarning(steady, world)
	if report != nil && cfg.warning == "" && late != "" {
		report.notes = append(report.notes, late)
	}
	return report, cmp.Or(err, lateErr)
}

// A layout is how a job's ranks lie.
type layout struct{ ranks, nodes, largestNode int }

func lead(ctx context.Context, cfg Config, job layout, inForce []coll.Rule, watch stopwatch) (*Report, error) {
	calls, err := cfg.calls(job.ranks)
	if err != nil {
		return nil, err
	}
	s, err := newSearch(cfg.Output, inForce, job, watch)
	if err != nil {
		return nil, err
	}
	if cfg.warning != "" {
		s.report.notes = []string{cfg.warning}
	}
	points, until := job.points(s.start, calls), clock(ctx, cfg.Budget)
	pred := predictor{search: s, nodes: cfg.Predict}
	err = until(calibrationEnds, pred.calibrate)
	if err == nil {
		err = until(contestsEnd, func(ctx context.Context) error { return s.visit(ctx, points) })
	}
	if err == nil {
		err = until(crossoversEnd, s.findCrossovers)
	}
	if err == nil {
		err = until(1, func(ctx context.Context) error { return pred.predict(ctx, points) })
	}
	return s.conclude(ctx, err)
}

// clock returns a function that runs a phase until a share of the budget has passed, which is no error.
func clock(ctx context.Context, budget time.Duration) func(share float64, phase func(context.Context) error) error {
	began, spent := time.Now(), errors.New("the budget is spent")
	return func(share float64, phase func(context.Context) error) error {
		ctx, cancel := context.WithDeadlineCause(ctx, began.Add(time.Duration(share*float64(budget))), spent)
		defer cancel()
		if err := phase(ctx); !errors.Is(err, spent) {
			return err
		}
		return nil
	}
}

// Check returns the error, if there is one, that [Run] would find before it measures anything.
func (cfg Config) Check(ranks int) error {
	if _, err := cfg.calls(ranks); err != nil {
		return err
	}
	_, _, err := openOutput(cfg.Output)
	return err
}

// points returns the questions that some calls put to the layers, each once and at a round size. Those of a call's
// parts come before that of its leaders, whose best number depends on them.
func (job layout) points(book *rules.Book, calls []plan.Query) (points []rules.Stop) {
	for _, call := range calls {
		for _, p := range slices.Backward(book.Route(call, job.nodes)) {
			size := roundSize(rules.Size(p.Query))
			if p.Layer == rules.Node {
				p.Ranks = job.largestNode
			}
			p.Query = rules.Call(plan.Ruled(p.Kind), p.Ranks, size)
			if isSized(p.Kind) && !slices.Contains(points, p) && len(job.candidates(p)) > 1 {
				points = append(points, p)
			}
		}
	}
	return points
}

func (job layout) String() string {
	if job.nodes == 1 {
		return count(job.ranks, "rank") + " on one node"
	}
	return fmt.Sprintf("%d ranks on %d nodes", job.ranks, job.nodes)
}
