package hier

import (
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
)

// segmentBytes is how much a leader lines up before it uses the network.
const segmentBytes = 1 << 20

// pipeline makes a barrier, a bcast, a reduce or an allreduce in three stages. The data is cut into windows, and each
// window into a slice for each leader. The first stage brings a node's slices to its leaders; all its ranks share the
// folding. The second takes a segment of slices across the network. The third hands the results out in the node.
// While one segment is on the network, the one before it is handed out and the one after it brought in.
func (b *builder) pipeline(kind coll.Kind) (leaders int) {
	q, unit := b.Query(kind), b.Src.Unit
	if leaders = 1; kind != coll.Barrier {
		leaders = max(1, min(b.layout.Fewest, int(b.rules.Find(q).Choice.(width)), q.Bytes/unit))
	}
	// The windows are even, so that the leaders have even shares of the last one too.
	grain := unit * max(1, 64/unit)
	window := plan.DivideUp(q.Bytes, grain*max(1, plan.DivideUp(q.Bytes, max(1, plan.MostPosted/grain)*grain))) * grain
	all := plan.Span{N: q.Bytes}.InPieces(min(window, q.Bytes))
	rounds := all.Rounds()
	batch := min(rounds, max(1, segmentBytes*leaders/max(window, 1)))

	own, from, slice := -1, 0, 0
	for i := range leaders {
		if plan.Leader(i, leaders, b.neighbours().Len()) == b.index {
			own, from = i, plan.Edge(i, leaders, all.N, unit)
			slice = plan.Edge(i+1, leaders, all.N, unit) - from
		}
	}
	b.relay(kind, leaders, plan.Piece{Place: plan.Place{Area: plan.Held, At: -from, Stride: slice}, Run: all.Run}, 2*batch)
	if own < 0 {
		return leaders
	}

	b.plan.Cross(batch, batch, plan.DivideUp(rounds, batch))
	b.plan.SegmentBytes = batch * slice
	if b.plan.Segments > 1 {
		b.crossSegment(kind, &b.plan.Usual, b.plan.SegmentBytes, own, leaders)
	}
	last := min(slice, max(0, q.Bytes-(rounds-1)*all.N-from))
	b.crossSegment(kind, &b.plan.Last, (rounds-1)%batch*slice+last, own, leaders)
	return leaders
}

// relay adds the first and the third stage.
func (b *builder) relay(kind coll.Kind, leaders int, held plan.Piece, lag int) {
	rootsNode, root := b.layout.Place(b.Root)
	if rootsNode != b.node {
		root = 0
	}
	task := b.local(root, b.Src, b.Dst)
	r := b.Relay(task, leaders, held)
	switch {
	case kind != coll.Bcast:
		r.Reduce()
	case rootsNode == b.node:
		r.FromRoot()
		b.Inside(coll.Bcast, task)
		return
	}
	switch b.loop.Lag = lag; {
	case kind != coll.Reduce:
		r.ToAll()
	case rootsNode == b.node:
		r.ToRoot()
	}
}

func (b *builder) crossSegment(kind coll.Kind, s *plan.Schedule, n, own, leaders int) {
	src := b.vector(plan.Span{Area: plan.Held, N: n})
	dst := src
	if kind == coll.Bcast {
		src.N = 0
	} else if kind == coll.Reduce && b.layout.Node(b.Root) != b.node {
		dst.Span = plan.Span{Area: plan.Dst}
	}
	b.between(kind, s, src, dst, func(node int) int {
		its := b.layout.Nodes[node]
		return its.At(plan.Leader(own, leaders, its.Len()))
	})
}
