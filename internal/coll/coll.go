// Package coll is the vocabulary that the engine shares with the packages that plan and run collectives.
package coll

import "github.com/tutti/tutti/internal/kernel"

// A Kind is one of the collectives.
type Kind uint8

// The collectives. Those that end in v take a length for each rank.
const (
	Barrier Kind = iota
	Bcast
	Reduce
	Allreduce
	ReduceScatter
	ReduceScatterv
	Scan
	Exscan
	Gather
	Gatherv
	Scatter
	Scatterv
	Allgather
	Allgatherv
	Alltoall
	Alltoallv

	Kinds // how many there are
)

var kindNames = [...]string{
	"barrier", "bcast", "reduce", "allreduce", "reduce_scatter", "reduce_scatterv", "scan", "exscan",
	"gather", "gatherv", "scatter", "scatterv", "allgather", "allgatherv", "alltoall", "alltoallv",
}

func (k Kind) String() string { return kindNames[k%Kind(len(kindNames))] }

// Reduces reports whether the collective applies an Op.
func (k Kind) Reduces() bool { return k >= Reduce && k <= Exscan }

// Rooted reports whether the collective has a root.
func (k Kind) Rooted() bool { return k == Bcast || k == Reduce || k >= Gather && k <= Scatterv }

// An Op is a reduction, bound to the type of its elements.
type Op struct {
	Func    kernel.Func
	Size    int // of an element
	Code    kernel.Op
	Type    kernel.Type
	Ordered bool // not commutative: operands must stay in rank order
}

// A Call is one rank's arguments to a collective. Its buffers are on the heap or outside Go's memory, so they do
// not move. A buffer that the rank does not use is nil; a bcast has only Dst, even on the root.
//
// Buffers overlap only to work in place: Dst is Src, or the buffer of one block is this rank's block of the other.
// The Dst of a reduce-scatter may also start where Src does.
type Call struct {
	Kind     Kind
	InPlace  bool
	Internal bool // the engine's own, which must not pair up with a call of the program's
	Root     int
	Op       Op
	Dst, Src Buffer
}

// Length returns the bytes on which ranks must agree: those of a reduction's input, or of one block that moves.
func (c *Call) Length() int {
	switch c.Kind {
	case Bcast, Scatter, Scatterv:
		return len(c.Dst.Bytes)
	case Alltoall:
		return c.Src.Each
	}
	return len(c.Src.Bytes)
}

// A Buffer is a call's input or output. For most collectives that is Bytes. Where it has a block for each rank,
// Bytes holds blocks of length Each, as far as it goes, unless Blocks lists them. The Src of a reduce-scatter
// has its blocks one after the other in Bytes either way.
type Buffer struct {
	Bytes  []byte
	Each   int
	Blocks [][]byte
}

// Block returns a rank's block.
func (b *Buffer) Block(rank int) []byte {
	if b.Blocks != nil {
		return b.Blocks[rank]
	}
	return Part(b.Bytes, rank*b.Each, b.Each)
}

// Part returns as many of the n bytes from at as b has.
func Part(b []byte, at, n int) []byte { return b[min(at, len(b)):min(at+n, len(b))] }

// Longest returns the length of the longest block.
func (b *Buffer) Longest() int {
	longest := b.Each
	for _, block := range b.Blocks {
		longest = max(longest, len(block))
	}
	return longest
}
