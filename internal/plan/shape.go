package plan

import (
	"slices"

	"github.com/tutti/tutti/coll"
)

// An Overlap is the way in which a call's buffers share memory. It may differ between ranks, so it must have no
// bearing on their messages.
type Overlap uint8

// The overlaps.
const (
	Apart   Overlap = iota
	InPlace         // the buffers are the same, or one is this rank's block of the other
	AtFront         // a reduce-scatter's dst starts where src does, and the rank's block does not
)

// A Shape is all of a call that a rank's plan depends on.
type Shape struct {
	Outline
	SrcEdges, DstEdges []int // of a buffer that is listed, as in a Vector; else empty
}

// An Outline is a shape but for its lists.
type Outline struct {
	SrcBytes, DstBytes int
	Root, Unit         int
	Kind               coll.Kind
	Overlap            Overlap
	Ordered            bool
	Rounds             bool // the order of the operands can change a result's bits
}

// Describe sets the shape to that of a call.
func (s *Shape) Describe(call *coll.Call, rank, size int) {
	kind, size := call.Kind, Width(call, size)
	s.Outline = Outline{SrcBytes: len(call.Src.Bytes), DstBytes: len(call.Dst.Bytes), Unit: 1, Kind: kind}
	s.SrcEdges, s.DstEdges = s.SrcEdges[:0], s.DstEdges[:0]
	if kind.Rooted() {
		s.Root = call.Root
	}
	if kind.Reduces() {
		s.Unit, s.Ordered, s.Rounds = max(1, call.Op.Size), call.Op.Ordered, Rounds(&call.Op)
	}
	if call.Src.Blocks != nil {
		s.SrcEdges, s.SrcBytes = appendEdges(s.SrcEdges, call.Src.Blocks[:size])
	}
	if call.Dst.Blocks != nil {
		s.DstEdges, s.DstBytes = appendEdges(s.DstEdges, call.Dst.Blocks[:size])
	}
	switch {
	case !call.InPlace || s.SrcBytes == 0 || s.DstBytes == 0:
	case Ruled(kind) == coll.ReduceScatter && &call.Dst.Bytes[0] != &BlockOf(&call.Src, rank, size)[0]:
		s.Overlap = AtFront
	default:
		s.Overlap = InPlace
	}
}

func appendEdges(edges []int, blocks [][]byte) (_ []int, total int) {
	for _, block := range blocks {
		edges = append(edges, total)
		total += len(block)
	}
	return append(edges, total), total
}

// Even returns a rank's shape in a call with the root 0 and equal blocks.
func Even(call Query, rank int) *Shape {
	block, kind := call.Bytes, call.Kind
	if Ruled(kind) == coll.Allgather || Ruled(kind) == coll.ReduceScatter {
		block /= call.Ranks
	}
	s := &Shape{Outline: Outline{Kind: kind, Unit: 1, Ordered: call.Ordered, SrcBytes: block, DstBytes: block}}
	if BlocksInSrc.Has(kind) {
		s.SrcBytes *= call.Ranks
	}
	if BlocksInDst.Has(kind) {
		s.DstBytes *= call.Ranks
	}
	switch {
	case kind == coll.Bcast, rank != 0 && kind.Rooted() && BlocksInSrc.Has(kind):
		s.SrcBytes = 0
	case rank != 0 && kind.Rooted() && !BlocksInSrc.Has(kind):
		s.DstBytes = 0
	}
	return s
}

// Equal reports whether two shapes have the same plans.
func (s *Shape) Equal(t *Shape) bool {
	return s.Outline == t.Outline && slices.Equal(s.SrcEdges, t.SrcEdges) && slices.Equal(s.DstEdges, t.DstEdges)
}

// Set makes s a copy of t, in its own memory.
func (s *Shape) Set(t *Shape) {
	*s = Shape{t.Outline, append(s.SrcEdges[:0], t.SrcEdges...), append(s.DstEdges[:0], t.DstEdges...)}
}

// Task returns the call as an algorithm sees it, in the place of an earlier one. Memory that its buffers share has only
// one name there, unless the overlap is AtFront.
func (s *Shape) Task(t *Task, rank, size int) {
	width := size
	if s.Kind == Neighbor {
		width = len(s.SrcEdges) - 1
	}
	src := Vector{Span{Src, 0, s.SrcBytes}, width, s.Unit, s.SrcEdges, t.Src.Where[:0]}
	dst := Vector{Span{Dst, 0, s.DstBytes}, width, s.Unit, s.DstEdges, t.Dst.Where[:0]}
	for i := 0; i < len(s.SrcEdges)-1 && !s.Kind.Reduces(); i++ {
		src.Where = append(src.Where, Span{Blocks + Area(i), 0, s.SrcEdges[i+1] - s.SrcEdges[i]})
	}
	for i := range len(s.DstEdges) - 1 {
		dst.Where = append(dst.Where, Span{Blocks + Area(width+i), 0, s.DstEdges[i+1] - s.DstEdges[i]})
	}
	switch inSrc, inDst := BlocksInSrc.Has(s.Kind), BlocksInDst.Has(s.Kind); {
	case s.Overlap != InPlace:
	case inDst && !inSrc:
		src.Span = dst.Block(rank)
	case inSrc && !inDst:
		dst.Span = src.Block(rank)
	default:
		src.Span, src.Where = dst.Span, append(src.Where[:0], dst.Where...)
	}
	*t = Task{rank, size, s.Root, src, dst, s.Ordered}
}

// Query returns what rules go by, for a task of the given kind.
func (t *Task) Query(kind coll.Kind) Query {
	q := Query{Kind: kind, Ranks: t.Size, Ordered: t.Ordered && kind.Reduces()}
	switch kind {
	case coll.Gatherv, coll.Scatterv, coll.Alltoallv:
	case coll.Bcast, coll.Scatter, coll.Allgather, coll.Allgatherv:
		q.Bytes = t.Dst.N
	case coll.Alltoall:
		q.Bytes = t.Src.N / t.Size
	default:
		q.Bytes = t.Src.N
	}
	return q
}

// Bind appends the memory of the areas from Blocks on.
func Bind(areas [][]byte, call *coll.Call, size int) [][]byte {
	size = Width(call, size)
	for _, b := range [...]*coll.Buffer{&call.Src, &call.Dst} {
		if b.Blocks != nil {
			areas = append(areas, b.Blocks[:size]...)
		} else {
			areas = slices.Grow(areas, size)[:len(areas)+size] // which no plan uses
		}
	}
	return areas
}
