package hier

import (
	"github.com/tutti/tutti/internal/coll"
	"github.com/tutti/tutti/internal/coll/plan"
	"github.com/tutti/tutti/internal/coll/sm"
)

// segmentBytes is how much a leader lines up before it uses the network.
const segmentBytes = 1 << 20

// pipeline makes a barrier, a bcast, a reduce or an allreduce in three stages. The data is cut into windows, and each
// window into a slice for each lane. The first stage brings a node's slices to its leaders; all its ranks share the
// folding. The second takes a segment of slices across the network. The third hands the results out in the node.
// While one segment is on the network, the one before it is handed out and the one after it brought in.
func (b *Builder) pipeline(kind coll.Kind) (lanes int) {
	q, unit := b.Query(kind), b.Src.Unit
	if lanes = 1; kind != coll.Barrier {
		lanes = max(1, min(b.Layout.Fewest, int(b.Rules.Find(q).Choice), q.Bytes/unit))
	}
	// The windows are even, so that the lanes have even shares of the last one too.
	grain := unit * max(1, 64/unit)
	window := plan.DivideUp(q.Bytes, grain*max(1, plan.DivideUp(q.Bytes, max(1, plan.MostPosted/grain)*grain))) * grain
	all := plan.Span{N: q.Bytes}.InPieces(min(window, q.Bytes))
	rounds := all.Rounds()
	batch := min(rounds, max(1, segmentBytes*lanes/max(window, 1)))

	lane, from, slice := -1, 0, 0
	for i := range lanes {
		if sm.Leader(i, lanes, b.neighbours().Len()) == b.index {
			lane, from = i, sm.Edge(i, lanes, all.N, unit)
			slice = sm.Edge(i+1, lanes, all.N, unit) - from
		}
	}
	b.relay(kind, lanes, plan.Piece{Place: plan.Place{Area: plan.Held, At: -from, Stride: slice}, Run: all.Run}, 2*batch)
	if lane < 0 {
		return lanes
	}

	b.plan.Cross(batch, batch, plan.DivideUp(rounds, batch))
	b.plan.SegmentBytes = batch * slice
	if b.plan.Segments > 1 {
		b.crossSegment(kind, &b.plan.Usual, b.plan.SegmentBytes, lane, lanes)
	}
	last := min(slice, max(0, q.Bytes-(rounds-1)*all.N-from))
	b.crossSegment(kind, &b.plan.Last, (rounds-1)%batch*slice+last, lane, lanes)
	return lanes
}

// relay adds the first and the third stage.
func (b *Builder) relay(kind coll.Kind, lanes int, held plan.Piece, lag int) {
	rootsNode, root := b.Layout.Place(b.Root)
	if rootsNode != b.node {
		root = 0
	}
	task := b.local(root, b.Src, b.Dst)
	r := b.Local.Relay(task, lanes, held)
	switch {
	case kind != coll.Bcast:
		r.Reduce()
	case rootsNode == b.node:
		r.FromRoot()
		b.Inside(coll.Bcast, task)
		return
	}
	switch b.Local.Lag = lag; {
	case kind != coll.Reduce:
		r.ToAll()
	case rootsNode == b.node:
		r.ToRoot()
	}
}

func (b *Builder) crossSegment(kind coll.Kind, s *plan.Schedule, n, lane, lanes int) {
	src := b.vector(plan.Span{Area: plan.Held, N: n})
	dst := src
	if kind == coll.Bcast {
		src.N = 0
	} else if kind == coll.Reduce && b.Layout.Node(b.Root) != b.node {
		dst.Span = plan.Span{Area: plan.Dst}
	}
	b.between(kind, s, src, dst, func(node int) int {
		its := b.Layout.Nodes[node]
		return its.At(sm.Leader(lane, lanes, its.Len()))
	})
}
