package tune

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/cmd/tutti/internal/compare"
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/rules"
)

// CompareHost adds to cfg.Output the calls that an MPI library makes faster than Tutti does with those rules. The set-up
// has Tutti underneath. It starts jobs of its own, and returns as [Run] does.
func CompareHost(ctx context.Context, cfg Config, setup compare.Setup, ranks, nodes int) (*Report, error) {
	path, err := filepath.Abs(cfg.Output)
	if err != nil {
		return nil, err
	}
	return compareHost(ctx, cfg, layout{ranks: ranks, nodes: nodes}, func(ctx context.Context, server string, cells bench.Config) error {
		setup := setup
		setup.Env = append(slices.Clip(setup.Env), "TUTTI_RULES="+path, "TUTTI_ALGORITHM="+server)
		entrant, err := compare.MPI(ctx, setup)
		if err == nil {
			err = entrant.Measure(ctx, cells, ranks)
		}
		return cmp.Or(context.Cause(ctx), err)
	})
}

// An mpiJob times some cells with one server, "host" or "tutti", for all.
type mpiJob func(ctx context.Context, server string, cells bench.Config) error

func compareHost(ctx context.Context, cfg Config, job layout, start mpiJob) (*Report, error) {
	calls, err := cfg.calls(job.ranks)
	if err != nil {
		return nil, err
	}
	var points []rules.Stop
	for _, kind := range usualKinds {
		for _, call := range calls {
			if call.Kind == kind {
				points = append(points, rules.Stop{Layer: rules.MPI, Query: call})
			}
		}
	}
	timer := &jobTimer{points: points, start: start, times: map[timeKey][]float64{}}
	s, err := newSearch(cfg.Output, nil, job, timer.time)
	if err != nil {
		return nil, err
	}
	s.output.old = "" // Run has set the user's text aside
	return s.conclude(ctx, clock(ctx, cfg.Budget)(1, func(ctx context.Context) error { return s.visit(ctx, points) }))
}

// A jobTimer is a stopwatch over MPI jobs. They are slow to start, so each also times the later points of its collective,
// which use those times in the same order.
type jobTimer struct {
	points []rules.Stop
	start  mpiJob
	times  map[timeKey][]float64
}

type timeKey struct {
	plan.Query
	server string
}

func (j *jobTimer) time(ctx context.Context, p rules.Stop, list []coll.Rule) (float64, error) {
	server := list[0].Algorithm
	wanted := timeKey{p.Query, server}
	if len(j.times[wanted]) == 0 {
		cells := bench.Config{Ops: []string{p.Kind.String()}, Budget: sampleTime, Progress: func(r bench.Result) {
			at := timeKey{rules.Call(p.Kind, p.Ranks, r.Bytes), server}
			j.times[at] = append(j.times[at], r.Microseconds)
		}}
		for _, later := range j.points[slices.Index(j.points, p):] {
			if later.Kind == p.Kind {
				cells.Sizes = append(cells.Sizes, rules.Size(later.Query))
			}
		}
		if err := j.start(ctx, server, cells); err != nil {
			return 0, err
		}
	}
	if len(j.times[wanted]) == 0 {
		return 0, fmt.Errorf("the MPI job gave no time for %v of %d bytes; try its set-up with tutti bench --mpi", p.Kind, rules.Size(p.Query))
	}
	t := j.times[wanted][0]
	j.times[wanted] = j.times[wanted][1:]
	return t, nil
}
