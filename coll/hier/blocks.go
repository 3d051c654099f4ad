package hier

import "github.com/tutti/tutti/internal/plan"

// on returns the blocks that belong to a node's ranks.
func (b *builder) on(node int, v *plan.Vector) plan.Vector {
	its := b.layout.Nodes[node]
	listed := func() plan.Vector {
		return plan.Listing(its.Len(), v.Unit, func(i int) plan.Span { return v.Block(its.At(i)) })
	}
	if v.Scattered() || !b.layout.InOrder {
		return listed()
	}
	run := v.Blocks(its.At(0), its.At(0)+its.Len())
	if b.varies {
		return listed().Within(run)
	}
	return plan.Vector{Span: run, Count: its.Len(), Unit: v.Unit}
}

// A lineUp is a vector's blocks in the order of their nodes, one after the other. It has one block for each node.
type lineUp struct {
	plan.Vector
	of *plan.Vector
}

// lineUp uses v's own memory if that is in order, and else scratch if this rank needs any.
func (b *builder) lineUp(v *plan.Vector, needed bool) lineUp {
	l := lineUp{plan.Vector{Span: v.Span, Count: len(b.layout.Nodes), Unit: v.Unit}, v}
	if v.Scattered() || !b.layout.InOrder {
		l.Span = b.reserveIf(needed, v.N)
	}
	if b.varies || b.isUneven() {
		l.Edges = make([]int, l.Count+1)
		for node := range l.Count {
			l.Edges[node+1] = l.Edges[node] + b.on(node, v).N
		}
	}
	return l
}

// ownPart returns this node's block of a line-up, cut into those of its ranks.
func (b *builder) ownPart(l *lineUp) plan.Vector {
	part := b.on(b.node, l.of).Within(l.Block(b.node))
	if !b.varies {
		part.Edges = nil
	}
	return part
}

// shuffle adds the steps, if any are needed, that fill a line-up or empty it.
func (b *builder) shuffle(l *lineUp, fill bool) {
	if l.Area != plan.Scratch {
		return
	}
	at := 0
	for _, its := range b.layout.Nodes {
		for _, rank := range its.All() {
			block := l.of.Block(rank)
			to, from := block, l.Slice(at, at+block.N)
			if at += block.N; fill {
				to, from = from, to
			}
			b.loop.Copy(to.Whole(), from.Whole())
		}
	}
}
