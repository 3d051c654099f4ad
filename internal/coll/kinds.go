package coll

import "iter"

// A KindSet is a set of collectives.
type KindSet uint16

// SetOf returns the set of some collectives.
func SetOf(kinds ...Kind) (s KindSet) {
	for _, kind := range kinds {
		s |= 1 << kind
	}
	return s
}

// The collectives whose input, and whose output, has a block for each rank.
const (
	BlocksInSrc KindSet = 1<<ReduceScatter | 1<<ReduceScatterv | 1<<Scatter | 1<<Scatterv | 1<<Alltoall | 1<<Alltoallv
	BlocksInDst KindSet = 1<<Allgather | 1<<Allgatherv | 1<<Gather | 1<<Gatherv | 1<<Alltoall | 1<<Alltoallv
)

// Has reports whether a collective is in the set.
func (s KindSet) Has(kind Kind) bool { return s>>kind&1 != 0 }

// All yields the set's collectives in order.
func (s KindSet) All() iter.Seq[Kind] {
	return func(yield func(Kind) bool) {
		for kind := range Kinds {
			if s.Has(kind) && !yield(kind) {
				return
			}
		}
	}
}
