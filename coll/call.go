package coll

import "fmt"

// A Kind is one of the collectives.
type Kind uint8

// The collectives, which do what MPI's do. Those that end in v take a length for each rank.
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
)

var kindNames = [...]string{
	"barrier", "bcast", "reduce", "allreduce", "reduce_scatter", "reduce_scatterv", "scan", "exscan",
	"gather", "gatherv", "scatter", "scatterv", "allgather", "allgatherv", "alltoall", "alltoallv",
}

// String returns the name that rules files use, such as "reduce_scatter".
func (k Kind) String() string {
	if int(k) >= len(kindNames) {
		return fmt.Sprintf("kind(%d)", uint8(k))
	}
	return kindNames[k]
}

// Reduces reports whether the collective applies an [Op].
func (k Kind) Reduces() bool { return k >= Reduce && k <= Exscan }

// Rooted reports whether the collective has a root.
func (k Kind) Rooted() bool { return k == Bcast || k == Reduce || k >= Gather && k <= Scatterv }

// A Call is one rank's arguments to a collective. A bcast has only Dst, even on the root.
type Call struct {
	Kind Kind
	// InPlace says that the buffers share memory: Dst is Src, or the buffer of one block is this rank's block of the
	// other. The Dst of a reduce-scatter may also start where Src does. Buffers must not overlap in any other way.
	InPlace  bool
	Root     int
	Op       Op
	Dst, Src Buffer
}

// A Buffer is a call's input or output. A rank that is not the root may leave out one that only the root has.
type Buffer struct {
	// Bytes is the data. Where there is a block for each rank, as in the Dst of a gather, the blocks are equal and
	// follow each other.
	Bytes []byte
	// Blocks lists a block for each rank, in a collective that ends in v. They may lie anywhere, but those of a Dst
	// must not overlap. Bytes is not needed. Only the Src of a reduce_scatterv must also have them one after the other in Bytes.
	Blocks [][]byte
}
