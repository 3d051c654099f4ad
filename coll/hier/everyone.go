package hier

import (
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
)

// In these all nodes have as many ranks, and every rank is a leader. A node runs a small collective for each node's blocks.

// groupsBlocks returns the blocks that belong to the ranks of this one's leader group.
func (b *builder) groupsBlocks(v *plan.Vector) plan.Vector {
	return plan.Listing(len(b.layout.Nodes), v.Unit, func(node int) plan.Span { return v.Block(b.leaderGroup(b.index)(node)) })
}

// allgatherInGroups brings each block into a node once.
func (b *builder) allgatherInGroups() int {
	b.plan.Cross(0, 1, 1)
	b.loop.Next()
	for node := range b.layout.Nodes {
		blocks := b.on(node, &b.Dst)
		b.inside(coll.Allgatherv, 0, b.vector(blocks.Block(b.index)), blocks)
	}
	b.between(coll.Allgatherv, &b.plan.Last, b.Src, b.groupsBlocks(&b.Dst), b.leaderGroup(b.index))
	return b.layout.Most
}

// reduceScatterInGroups sends each block out of a node once.
func (b *builder) reduceScatterInGroups() int {
	sums := b.groupsBlocks(&b.Src)
	sums = sums.Within(b.plan.Reserve(sums.N))
	for node := range b.layout.Nodes {
		b.inside(coll.ReduceScatterv, 0, b.on(node, &b.Src), b.vector(sums.Block(node)))
	}
	b.cross(true)
	b.between(coll.ReduceScatterv, &b.plan.Last, sums, b.Dst, b.leaderGroup(b.index))
	return b.layout.Most
}

// alltoallInGroups has a rank send one message to each node, whose rank in its leader group hands the blocks out.
func (b *builder) alltoallInGroups() int {
	outgoing := b.lineUp(&b.Src, true)
	arrived := outgoing.Within(b.plan.Reserve(b.Src.N))
	b.shuffle(&outgoing, true)
	b.cross(true)
	for node := range b.layout.Nodes {
		b.inside(coll.Alltoall, 0, b.vector(arrived.Block(node)), b.on(node, &b.Dst))
	}
	b.between(coll.Alltoall, &b.plan.Last, outgoing.Vector, arrived, b.leaderGroup(b.index))
	return b.layout.Most
}
