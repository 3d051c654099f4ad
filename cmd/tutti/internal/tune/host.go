package tune

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/cmd/tutti/internal/compare"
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
	s, err := newSearch(cfg.Output, nil, job, timeByJobs(points, start))
	if err != nil {
		return nil, err
	}
	s.output.old = "" // Run has set the user's text aside
	return s.conclude(ctx, clock(ctx, cfg.Budget)(1, func(ctx context.Context) error { return s.visit(ctx, points) }))
}
