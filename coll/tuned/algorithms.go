package tuned

import (
	"slices"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
)

// A v-form in which all ranks know all lengths shares the algorithms, and the name, of the plain form.
const (
	barrier       plan.KindSet = 1 << coll.Barrier
	bcast         plan.KindSet = 1 << coll.Bcast
	reduce        plan.KindSet = 1 << coll.Reduce
	allreduce     plan.KindSet = 1 << coll.Allreduce
	reduceScatter plan.KindSet = 1<<coll.ReduceScatter | 1<<coll.ReduceScatterv
	scan          plan.KindSet = 1 << coll.Scan
	exscan        plan.KindSet = 1 << coll.Exscan
	gather        plan.KindSet = 1 << coll.Gather
	gatherv       plan.KindSet = 1 << coll.Gatherv
	scatter       plan.KindSet = 1 << coll.Scatter
	scatterv      plan.KindSet = 1 << coll.Scatterv
	allgather     plan.KindSet = 1<<coll.Allgather | 1<<coll.Allgatherv
	alltoall      plan.KindSet = 1 << coll.Alltoall
	alltoallv     plan.KindSet = 1 << coll.Alltoallv
)

// An algorithm is one way to make some collectives. Those of one name share their idea, and a file.
type algorithm struct {
	name      string
	kinds     plan.KindSet
	build     func(*builder) // for two ranks or more
	order     order
	parameter parameter
}

// An order is what an algorithm does to the operands of a reduction.
type order bool

const (
	keepsOrder order = true // or reduces nothing
	reorders   order = false
)

// A parameter is a number that may follow an algorithm's name.
type parameter struct {
	what               string // empty if there is none
	usual, least, most int
}

var (
	none        = parameter{}
	radix       = parameter{"a radix", 2, 2, 16}
	ringSegment = parameter{"a segment's bytes", 256 << 10, 1, 1 << 30}
	// A tree's pipeline takes a segment's time for each level to fill, so its segments are shorter.
	treeSegment = parameter{"a segment's bytes", 64 << 10, 1, 1 << 30}
)

var algorithms = [...]algorithm{
	{"dissemination", barrier, disseminationBarrier, keepsOrder, radix},

	{"knomial", bcast, knomialBcast, keepsOrder, radix},
	{"chain", bcast, chainBcast, keepsOrder, treeSegment},
	{"binary_tree", bcast, binaryTreeBcast, keepsOrder, treeSegment},
	{"scatter_allgather", bcast, scatterAllgatherBcast, keepsOrder, none},

	{"knomial", reduce, knomialReduce, keepsOrder, radix},
	{"chain", reduce, chainReduce, reorders, treeSegment},
	{"binary_tree", reduce, binaryTreeReduce, keepsOrder, treeSegment},
	{"scatter_gather", reduce, scatterGatherReduce, reorders, none},

	{"recursive_doubling", allreduce, recursiveDoublingAllreduce, keepsOrder, radix},
	{"rabenseifner", allreduce, rabenseifnerAllreduce, keepsOrder, none},
	{"circulant", allreduce, circulantAllreduce, reorders, none},
	{"ring", allreduce, ringAllreduce, reorders, ringSegment},
	{"double_tree", allreduce, doubleTreeAllreduce, keepsOrder, treeSegment},

	{"circulant", reduceScatter, circulantReduceScatter, reorders, none},
	{"ring", reduceScatter, ringReduceScatter, reorders, ringSegment},
	{"pairwise", reduceScatter, pairwiseReduceScatter, keepsOrder, none},

	{"recursive_doubling", scan, recursiveDoublingScan, keepsOrder, none},
	{"chain", scan, chainScan, keepsOrder, treeSegment},
	{"recursive_doubling", exscan, recursiveDoublingExscan, keepsOrder, none},
	{"chain", exscan, chainExscan, keepsOrder, treeSegment},

	{"linear", gather | gatherv, linearGather, keepsOrder, none},
	{"knomial", gather, knomialGather, keepsOrder, radix},
	{"linear", scatter | scatterv, linearScatter, keepsOrder, none},
	{"knomial", scatter, knomialScatter, keepsOrder, radix},

	{"recursive_doubling", allgather, recursiveDoublingAllgather, keepsOrder, radix},
	{"bruck", allgather, bruckAllgather, keepsOrder, none},
	{"ring", allgather, ringAllgather, keepsOrder, ringSegment},

	{"pairwise", alltoall | alltoallv, pairwiseAlltoall, keepsOrder, none},
	{"bruck", alltoall, bruckAlltoall, keepsOrder, none},
}

// Algorithms returns the names of a collective's algorithms, sorted.
func (component) Algorithms(kind coll.Kind) (names []string) {
	for _, a := range algorithms {
		if a.kinds.Has(kind) {
			names = append(names, a.name)
		}
	}
	slices.Sort(names)
	return names
}
