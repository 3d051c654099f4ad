package tuned

import (
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
)

// fixed: every element is folded from the left, in the order of the ranks, by one rank that has been sent all its
// operands. So no layout, length or transport can change a result. Rules do not choose it: a reproducible job does.
//
// Limits: a long call takes p-1 messages a rank.
// Source: folklore.
// Cost:   that of an allgather of the inputs, if they are short, and otherwise that of pairwise and an allgather.

const (
	mostGathered = 32 << 10 // up to so many bytes in all, every rank gets all inputs
	mostDealt    = 1 << 20  // at a time, unless that takes too many moves
)

var fixed = func() (choices [plan.Kinds]plan.Choice) {
	for kind := coll.Reduce; kind.Reduces(); kind++ {
		choices[kind] = newChoice(&algorithm{plan.FixedName, plan.SetOf(kind), func(b *builder) { b.fixed(kind) }, keepsOrder, none}, 0)
	}
	return choices
}()

func (component) Fixed(kind coll.Kind) plan.Choice { return fixed[kind] }

func (b *builder) fixed(kind coll.Kind) {
	switch b.parameter = treeSegment.usual; {
	case b.Src.N*b.Size <= mostGathered:
		b.foldGathered(kind)
	case kind == coll.Scan:
		chainScan(b)
	case kind == coll.Exscan:
		chainExscan(b)
	case kind == coll.Allreduce:
		b.foldDealt(b.Dst.Block(b.Rank))
		b.circulantShare(nobody)
	case kind == coll.Reduce && b.Rank == b.Root:
		b.foldDealt(b.Dst.Block(b.Rank))
		b.Src.Span = b.Dst.Block(b.Rank)
		linearGather(b)
	case kind == coll.Reduce:
		own := b.scratch(b.Src.Block(b.Rank).N)
		b.foldDealt(own)
		b.send(b.Root, own)
	default:
		b.foldDealt(b.Dst.Span)
	}
}

func (b *builder) foldGathered(kind coll.Kind) {
	dst, count, from := b.Dst.Span, b.Size, 0
	switch plan.Ruled(kind) {
	case coll.ReduceScatter:
		from = b.Src.Edge(b.Rank)
	case coll.Scan:
		count = b.Rank + 1
	case coll.Exscan:
		count = b.Rank
	}
	b.Dst = vector{Span: b.scratch(b.Size * b.Src.N), Count: b.Size, Unit: 1}
	bruckAllgather(b)
	b.foldFromTheLeft(dst, count, func(rank int) span { return b.Dst.Block(rank).Slice(from, from+dst.N) })
}

// foldDealt reduces this rank's block of all inputs.
func (b *builder) foldDealt(to span) {
	b.parameter = plan.DivideUp(mostDealt, b.Size)
	segments := b.segments(b.Src.Longest(), b.Size)
	rooms := b.slots(2, b.Size*plan.DivideUp(to.N/b.Src.Unit, segments)*b.Src.Unit)
	for i := range segments {
		own := b.part(b.Src.Block(b.Rank), i, segments)
		operands := vector{Span: rooms.take(b.Size * own.N), Count: b.Size, Unit: 1}
		b.copy(operands.Block(b.Rank), own)
		for turn := 1; turn < b.Size; turn++ {
			b.send(b.next(turn), b.part(b.Src.Block(b.next(turn)), i, segments))
			b.receive(b.next(-turn), operands.Block(b.next(-turn)))
		}
		b.foldFromTheLeft(b.part(to, i, segments), b.Size, operands.Block)
	}
}

// foldFromTheLeft reduces the first so many ranks' operands, none of which overlaps to.
func (b *builder) foldFromTheLeft(to span, count int, operand func(rank int) span) {
	if count == 0 {
		return
	}
	sum := operand(0)
	for rank := 1; rank < count; rank++ {
		b.reduce(to, sum, operand(rank))
		sum = to
	}
	b.copy(to, sum)
}
