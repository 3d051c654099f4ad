package plan

import (
	"iter"

	"github.com/tutti/tutti/coll"
)

// A KindSet is a set of collectives.
type KindSet uint64

// SetOf returns the set of some collectives.
func SetOf(kinds ...coll.Kind) (s KindSet) {
	for _, kind := range kinds {
		s |= 1 << kind
	}
	return s
}

// The collectives whose input, and whose output, has a block for each rank.
const (
	BlocksInSrc KindSet = 1<<coll.ReduceScatter | 1<<coll.ReduceScatterv | 1<<coll.Scatter | 1<<coll.Scatterv | 1<<coll.Alltoall | 1<<coll.Alltoallv
	BlocksInDst KindSet = 1<<coll.Allgather | 1<<coll.Allgatherv | 1<<coll.Gather | 1<<coll.Gatherv | 1<<coll.Alltoall | 1<<coll.Alltoallv
)

// Has reports whether a collective is in the set.
func (s KindSet) Has(kind coll.Kind) bool { return s>>kind&1 != 0 }

// All yields the set's collectives in order.
func (s KindSet) All() iter.Seq[coll.Kind] {
	return func(yield func(coll.Kind) bool) {
		for kind := range Kinds {
			if s.Has(kind) && !yield(kind) {
				return
			}
		}
	}
}

// Kinds is how many collectives there are.
const Kinds = coll.Alltoallv + 1

// Ruled returns the collective whose rules another goes by.
func Ruled(k coll.Kind) coll.Kind {
	if k == coll.ReduceScatterv || k == coll.Allgatherv {
		return k - 1
	}
	return k
}
