package tune

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/internal/rules"
)

// sampleTime is about how long one measurement lasts. Many short ones tell more than a few long ones, since each has
// a new communicator and new buffers, whose places in memory count too.
const sampleTime = 3 * time.Millisecond

// A team is the ranks that make a point's call. The others wait.
type team int

const (
	everyone team = iota
	oneNode       // the largest
	leaders       // the first rank of each node
	teams
)

// A worker is one rank's part in measuring.
type worker struct {
	layout
	teams [teams]*tutti.Comm // nil for those that the rank is not in
}

// An order goes from rank 0 to all, and the text of the rules follows it. One without rules ends the work.
type order struct {
	team       team
	kind       coll.Kind
	size       int
	rulesBytes int
}

func newWorker(ctx context.Context, world *tutti.Comm) (w *worker, err error) {
	nodes := engine.Of(world).Nodes()
	largest := slices.MaxFunc(nodes, func(a, b ranks.List) int { return a.Len() - b.Len() })
	w = &worker{layout: layout{ranks: world.Size(), nodes: len(nodes), largestNode: largest.Len()}}
	w.teams[everyone] = world
	color := map[bool]int{true: 0, false: -1}
	if w.teams[oneNode], err = world.Split(ctx, color[largest.Index(world.Rank()) >= 0], 0); err != nil {
		return nil, err
	}
	leads := slices.ContainsFunc(nodes, func(node ranks.List) bool { return node.At(0) == world.Rank() })
	w.teams[leaders], err = world.Split(ctx, color[leads], 0)
	return w, err
}

func (w *worker) close() {
	for _, comm := range w.teams[oneNode:] {
		if comm != nil {
			_ = comm.Close() // the world's own Close reports any failure
		}
	}
}

// time is rank 0's stopwatch.
func (w *worker) time(ctx context.Context, p rules.Stop, list []coll.Rule) (float64, error) {
	text := []byte(rules.Format(list))
	o := order{kind: p.Kind, size: rules.Size(p.Query), rulesBytes: len(text)}
	if p.Layer == rules.Node {
		o.team = oneNode
	} else if p.Ranks < w.ranks {
		o.team = leaders
	}
	ctx = context.WithoutCancel(ctx)
	if err := tutti.Bcast(ctx, w.teams[everyone], []order{o}, 0); err != nil {
		return 0, err
	}
	return w.carryOut(ctx, o, text)
}

func (w *worker) stop(ctx context.Context) error {
	return tutti.Bcast(ctx, w.teams[everyone], []order{{}}, 0)
}

// serve is what the other ranks do.
func (w *worker) serve(ctx context.Context) error {
	for {
		o := make([]order, 1)
		if err := tutti.Bcast(ctx, w.teams[everyone], o, 0); err != nil || o[0].rulesBytes == 0 {
			return err
		}
		if _, err := w.carryOut(ctx, o[0], make([]byte, o[0].rulesBytes)); err != nil {
			return err
		}
	}
}

func (w *worker) carryOut(ctx context.Context, o order, text []byte) (_ float64, err error) {
	world, times := w.teams[everyone], []float64{0}
	if err = tutti.Bcast(ctx, world, text, 0); err == nil && w.teams[o.team] != nil {
		times[0], err = measure(ctx, w.teams[o.team], o, string(text))
	}
	if err != nil {
		world.Abort(err) // the others may be in any call
		return 0, err
	}
	err = tutti.Allreduce(ctx, world, times, times, tutti.Max)
	return times[0], err
}

func measure(ctx context.Context, team *tutti.Comm, o order, text string) (_ float64, err error) {
	list, err := rules.Parse("the rules on trial", text)
	if err != nil {
		return 0, err
	}
	book, err := rules.New(list)
	if err != nil {
		return 0, err
	}
	comm, err := engine.Of(team).DupWith(ctx, book)
	if err != nil {
		return 0, err
	}
	defer func() { err = cmp.Or(err, comm.Close()) }()
	report, err := bench.Run(ctx, engine.HandleOf[tutti.Comm](comm), bench.Config{Ops: []string{o.kind.String()}, Sizes: []int{o.size}, Budget: sampleTime})
	if err != nil {
		return 0, err
	}
	return report.Results[0].Microseconds, nil
}
