package tuned

import (
	"math/bits"

	"github.com/tutti/tutti/internal/plan"
)

// double_tree: two binary search trees, one the mirror image of the other, each reduce half of the data and hand it
// down again, in pipelines. The inner ranks of one are the leaves of the other, so every link is busy both ways.
// The trees need an even number of ranks; an odd one out sits on top of both.
//
// Limits: a rank talks to up to six others at once.
// Source: Sanders, Speck and Träff, "Two-tree algorithms for full bandwidth broadcast, reduction and scan", 2009.
// Cost:   with s segments in each half, 2(2 log p + 2s)(α + nβ/2s) + nγ, which tends to 2nβ + nγ.

func doubleTreeAllreduce(b *builder) {
	var trees [2]*tree
	var depths [2]int
	for half := range trees {
		trees[half], depths[half] = b.doubleTree(half)
	}
	// A message that is sent on one tick is received on the next. That gives the two ends of a link the same order
	// of messages, whichever trees and directions use it.
	height, segments := bits.Len(uint(b.Size)), b.segments(plan.DivideUp(b.Src.N, 2), 2)
	for tick := range segments + 2*height {
		for half, t := range trees {
			segment := func(s span, i int) span { return b.part(s, half*segments+i, 2*segments) }
			if i := tick - height + depths[half]; 0 <= i && i < segments {
				b.reduceUp(t, segment(b.Dst.Span, i), segment(b.Src.Span, i))
			}
			if i := tick - height - depths[half]; 0 <= i && i < segments {
				b.passDown(t, segment(b.Dst.Span, i))
			}
		}
	}
}

// doubleTree returns this rank's place in one of the trees, and how far that is from the top. Nodes are numbered
// from 1, and each run of them hangs from the one with the most trailing zeros, so that the odd ones are the leaves.
func (b *builder) doubleTree(half int) (t *tree, depth int) {
	nodes := b.Size &^ 1
	rankOf := func(node int) int {
		if half == 0 {
			return node - 1
		}
		return nodes - node
	}
	topOf := func(after, last int) int { return after + 1<<(bits.Len(uint(last-after))-1) }

	t = b.newTree(half)
	after, last := 0, nodes // the bounds of the run
	top := topOf(after, last)
	if b.Rank == nodes {
		t.children = append(t.children, rankOf(top))
		return t, 0
	}
	if nodes < b.Size {
		t.parent, depth = nodes, 1
	}
	for ; rankOf(top) != b.Rank; top, depth = topOf(after, last), depth+1 {
		if t.parent = rankOf(top); (b.Rank < t.parent) == (half == 0) {
			last = top - 1
		} else {
			after = top
		}
	}
	if top < last {
		t.children = append(t.children, rankOf(topOf(top, last)))
	}
	if after < top-1 {
		t.children = append(t.children, rankOf(topOf(after, top-1)))
	}
	return t, depth
}
