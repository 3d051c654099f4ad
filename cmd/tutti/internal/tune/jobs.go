package tune

import (
	"context"
	"fmt"
	"slices"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/rules"
)

// An mpiJob times some cells with one algorithm for all.
type mpiJob func(ctx context.Context, algorithm string, cells bench.Config) error

// timeByJobs returns a stopwatch over MPI jobs. They are slow to start, so each also times the later points of its
// collective. A contest takes the times that it compares to be close together, so a point passes over those that are
// more than a round of all algorithms older than one that it has used.
func timeByJobs(points []rules.Stop, start mpiJob) stopwatch {
	type timing struct {
		job          int
		microseconds float64
	}
	var (
		jobs   int
		unused = map[string]map[plan.Query][]timing{} // by algorithm
		newest = map[plan.Query]int{}                 // of the jobs whose times a point has used
	)
	return func(ctx context.Context, p rules.Stop, list []coll.Rule) (float64, error) {
		algorithm := list[0].Algorithm
		if unused[algorithm] == nil {
			unused[algorithm] = map[plan.Query][]timing{}
		}
		times := unused[algorithm]
		times[p.Query] = slices.DeleteFunc(times[p.Query], func(t timing) bool { return t.job < newest[p.Query]-len(unused) })
		if len(times[p.Query]) == 0 {
			jobs++
			cells := bench.Config{Ops: []string{p.Kind.String()}, Budget: sampleTime, Progress: func(r bench.Result) {
				at := rules.Call(p.Kind, p.Ranks, r.Bytes)
				times[at] = append(times[at], timing{jobs, r.Microseconds})
			}}
			for _, later := range points[slices.Index(points, p):] {
				if later.Kind == p.Kind {
					cells.Sizes = append(cells.Sizes, rules.Size(later.Query))
				}
			}
			if err := start(ctx, algorithm, cells); err != nil {
				return 0, err
			}
		}
		if len(times[p.Query]) == 0 {
			return 0, fmt.Errorf("the MPI job gave no time for %v of %d bytes; try its set-up with tutti bench --mpi", p.Kind, rules.Size(p.Query))
		}
		t := times[p.Query][0]
		times[p.Query], newest[p.Query] = times[p.Query][1:], max(newest[p.Query], t.job)
		return t.microseconds, nil
	}
}
