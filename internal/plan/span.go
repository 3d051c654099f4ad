package plan

// An Area is a stretch of memory that a call binds to an address. No two that a plan uses overlap.
type Area int32

// The areas.
const (
	Src Area = iota
	Dst
	Scratch
	Inbox // scratch in which operands from the network wait to be reduced
	Held  // where a leader lines up segments for the network; to a schedule, only its own segment
	Left  // a message that has been taken,
	Right // and another
	// Blocks is the first area for the blocks of buffers that are listed: those of src, and then those of dst.
	Blocks
)

// IsCalls reports whether the area is in one of the call's own buffers.
func (a Area) IsCalls() bool { return a <= Dst || a >= Blocks }

// A Span is N bytes of an area.
type Span struct {
	Area  Area
	At, N int
}

// End returns the offset after the span.
func (s Span) End() int { return s.At + s.N }

// Slice returns a part of the span.
func (s Span) Slice(from, to int) Span { return Span{s.Area, s.At + from, to - from} }

// Overlaps reports whether two spans share memory.
func (s Span) Overlaps(t Span) bool {
	return s.Area == t.Area && max(s.At, t.At) < min(s.End(), t.End())
}

// A Vector is a span that is cut into blocks.
type Vector struct {
	Span
	Count int    // of blocks
	Unit  int    // the bytes of an element, which no cut divides
	Edges []int  // where each block starts, and the last one ends; if empty, blocks are as equal as they can be
	Where []Span // if not empty, the blocks lie anywhere, and the vector's own span has only a length
}

// Edge returns the length of the blocks before the ith.
func (v *Vector) Edge(i int) int {
	if len(v.Edges) > 0 {
		return v.Edges[i]
	}
	return v.N / v.Unit * i / v.Count * v.Unit
}

// Scattered reports whether the blocks may lie anywhere.
func (v *Vector) Scattered() bool { return len(v.Where) > 0 }

// Block returns one block.
func (v *Vector) Block(i int) Span {
	if v.Scattered() {
		return v.Where[i]
	}
	return v.Blocks(i, i+1)
}

// Blocks returns a run of blocks. The vector must not be scattered.
func (v *Vector) Blocks(from, to int) Span { return v.Slice(v.Edge(from), v.Edge(to)) }

// Longest returns the length of the longest block.
func (v *Vector) Longest() (n int) {
	if len(v.Edges) == 0 {
		return DivideUp(v.N/v.Unit, v.Count) * v.Unit
	}
	for i := range v.Count {
		n = max(n, v.Edges[i+1]-v.Edges[i])
	}
	return n
}

// Within returns a vector that is cut as v is, with its blocks one after the other in room.
func (v Vector) Within(room Span) Vector {
	v.Span, v.Where = room, nil
	return v
}

// Listing returns a vector of count blocks that lie anywhere.
func Listing(count, unit int, block func(i int) Span) Vector {
	v := Vector{Count: count, Unit: unit, Edges: make([]int, count+1), Where: make([]Span, count)}
	for i := range count {
		v.Where[i] = block(i)
		v.N += v.Where[i].N
		v.Edges[i+1] = v.N
	}
	return v
}

// A Task is a collective as an algorithm sees it: the call's own, or one that is a stage of it.
type Task struct {
	Rank, Size, Root int
	Src, Dst         Vector // with a block for each rank; in place, they share an area
	Ordered          bool
}
