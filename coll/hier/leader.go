package hier

import (
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
)

// In these a node has one leader, which puts its ranks' short blocks together. The root leads its own node.

func (b *builder) leaderOn(node int) int {
	if node == b.layout.Node(b.Root) {
		return b.Root
	}
	return b.layout.Nodes[node].At(0)
}

func (b *builder) leader() (index int, isSelf bool) {
	index = b.neighbours().Index(b.leaderOn(b.node))
	return index, index == b.index
}

// listing returns a collective, or its v-form if the blocks differ.
func listing(kind coll.Kind, blocksDiffer bool) coll.Kind {
	if blocksDiffer {
		return kind + 1
	}
	return kind
}

// rootsBlocks returns the root's line-up of v, and this node's part. Any other rank has only the latter, of blocks like own.
func (b *builder) rootsBlocks(v *plan.Vector, own plan.Span, leads bool) (all lineUp, part plan.Vector) {
	if b.Rank != b.Root {
		return lineUp{Vector: b.vector(plan.Span{})}, b.vector(b.reserveIf(leads, own.N*b.neighbours().Len()))
	}
	all = b.lineUp(v, true)
	return all, b.ownPart(&all)
}

func (b *builder) gather() int {
	leader, leads := b.leader()
	all, part := b.rootsBlocks(&b.Dst, b.Src.Span, leads)
	b.inside(coll.Gather, leader, b.Src, part)
	b.cross(leads)
	if b.shuffle(&all, false); leads {
		b.between(listing(coll.Gather, b.isUneven()), &b.plan.Last, b.vector(part.Span), all.Vector, b.leaderOn)
	}
	return 1
}

func (b *builder) scatter() int {
	leader, leads := b.leader()
	all, part := b.rootsBlocks(&b.Src, b.Dst.Span, leads)
	b.shuffle(&all, true)
	b.cross(leads)
	if b.inside(coll.Scatter, leader, part, b.Dst); leads {
		b.between(listing(coll.Scatter, b.isUneven()), &b.plan.Last, all.Vector, b.vector(part.Span), b.leaderOn)
	}
	return 1
}

func (b *builder) allgather() int {
	all, leads := b.lineUp(&b.Dst, true), b.index == 0
	part := b.ownPart(&all)
	b.inside(listing(coll.Gather, b.varies), 0, b.Src, part)
	b.cross(leads)
	b.inside(coll.Bcast, 0, b.vector(plan.Span{}), b.vector(all.Span))
	b.loop.Next()
	if b.shuffle(&all, false); leads {
		b.between(listing(coll.Allgather, b.varies || b.isUneven()), &b.plan.Last, b.vector(part.Span), all.Vector, b.leaderGroup(0))
	}
	return 1
}

func (b *builder) reduceScatter() int {
	all, leads := b.lineUp(&b.Src, false), b.index == 0
	all.Span = b.reserveIf(leads, b.Src.N)
	part := b.ownPart(&all)
	b.inside(coll.Reduce, 0, b.vector(b.Src.Span), b.vector(all.Span))
	b.cross(leads)
	if b.inside(listing(coll.Scatter, b.varies), 0, part, b.Dst); leads {
		b.between(listing(coll.ReduceScatter, b.varies || b.isUneven()), &b.plan.Last, all.Vector, b.vector(part.Span), b.leaderGroup(0))
	}
	return 1
}

// alltoall sends one message from each node to each other.
func (b *builder) alltoall() int {
	leads, each, n := b.index == 0, b.layout.Most, b.Src.N/b.Size
	src, dst := b.lineUp(&b.Src, true), b.lineUp(&b.Dst, true)
	room := func() plan.Vector { return b.vector(b.reserveIf(leads, each*b.Src.N)) }
	byRank, outgoing, arrived := room(), room(), room()
	// A message has a part for each of its node's senders, with a block for each receiver.
	packet := func(v plan.Vector, node, sender, from, to int) plan.Piece {
		at := (node*each + sender) * each
		return v.Slice((at+from)*n, (at+to)*n).Whole()
	}
	ranks := func(own, from, to int) plan.Piece {
		return byRank.Slice((own*b.Size+from)*n, (own*b.Size+to)*n).Whole()
	}

	b.shuffle(&src, true)
	b.inside(coll.Gather, 0, b.vector(src.Span), byRank)
	b.loop.Next()
	for i := 0; leads && i < b.Size; i++ {
		node, sender := i/each, i%each
		b.loop.Copy(packet(outgoing, node, sender, 0, each), ranks(sender, node*each, (node+1)*each))
	}
	b.cross(leads)
	for i := 0; leads && i < each*b.Size; i++ {
		receiver, sender := i/b.Size, i%b.Size
		b.loop.Copy(ranks(receiver, sender, sender+1), packet(arrived, sender/each, sender%each, receiver, receiver+1))
	}
	b.inside(coll.Scatter, 0, byRank, b.vector(dst.Span))
	b.loop.Next()
	if b.shuffle(&dst, false); leads {
		b.between(coll.Alltoall, &b.plan.Last, outgoing, arrived, b.leaderGroup(0))
	}
	return 1
}
