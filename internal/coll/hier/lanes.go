package hier

import (
	"github.com/tutti/tutti/internal/coll"
	"github.com/tutti/tutti/internal/coll/plan"
)

// In these all nodes have as many ranks, and every rank is a leader. A node runs a small collective for each node's blocks.

// lanesBlocks returns the blocks that belong to the ranks of this one's lane.
func (b *Builder) lanesBlocks(v *plan.Vector) plan.Vector {
	return plan.Listing(len(b.Layout.Nodes), v.Unit, func(node int) plan.Span { return v.Block(b.lane(b.index)(node)) })
}

// allgatherInLanes brings each block into a node once.
func (b *Builder) allgatherInLanes() int {
	b.plan.Cross(0, 1, 1)
	b.Local.Next()
	for node := range b.Layout.Nodes {
		blocks := b.on(node, &b.Dst)
		b.inside(coll.Allgatherv, 0, b.vector(blocks.Block(b.index)), blocks)
	}
	b.between(coll.Allgatherv, &b.plan.Last, b.Src, b.lanesBlocks(&b.Dst), b.lane(b.index))
	return b.Layout.Most
}

// reduceScatterInLanes sends each block out of a node once.
func (b *Builder) reduceScatterInLanes() int {
	sums := b.lanesBlocks(&b.Src)
	sums = sums.Within(b.plan.Reserve(sums.N))
	for node := range b.Layout.Nodes {
		b.inside(coll.ReduceScatterv, 0, b.on(node, &b.Src), b.vector(sums.Block(node)))
	}
	b.cross(true)
	b.between(coll.ReduceScatterv, &b.plan.Last, sums, b.Dst, b.lane(b.index))
	return b.Layout.Most
}

// alltoall has a rank send one message to each node, whose rank in its lane hands the blocks out.
func (b *Builder) alltoall() int {
	outgoing := b.lineUp(&b.Src, true)
	arrived := outgoing.Within(b.plan.Reserve(b.Src.N))
	b.shuffle(&outgoing, true)
	b.cross(true)
	for node := range b.Layout.Nodes {
		b.inside(coll.Alltoall, 0, b.vector(arrived.Block(node)), b.on(node, &b.Dst))
	}
	b.between(coll.Alltoall, &b.plan.Last, outgoing.Vector, arrived, b.lane(b.index))
	return b.Layout.Most
}
