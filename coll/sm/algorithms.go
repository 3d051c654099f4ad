package sm

import (
	"fmt"
	"strings"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/plan"
)

// An algorithm is one way to make a collective.
type algorithm struct {
	name  string
	kind  coll.Kind      // an allgather's and a reduce-scatter's also make the v-form
	build func(*builder) // for two ranks or more
	// whole, if set, gives the length of its longest message. Any other takes the size of its chunks as a parameter.
	whole func(plan.Query) int
}

func buffer(q plan.Query) int { return q.Bytes }

func allBlocks(q plan.Query) int { return q.Bytes * q.Ranks }

var algorithms = [...]algorithm{
	{"shm_tree", coll.Barrier, treeAllreduce, buffer},
	{"shm_tree", coll.Bcast, treeBcast, nil},

	{"shm_tree", coll.Reduce, treeReduce, nil},
	{"shm_sliced", coll.Reduce, slicedReduce, nil},
	{"shm_tree", coll.Allreduce, treeAllreduce, buffer},
	{"shm_sliced", coll.Allreduce, slicedAllreduce, nil},
	{"shm_sliced", coll.ReduceScatter, slicedReduceScatter, nil},

	{"shm_chain", coll.Scan, chainScan, nil},
	{"shm_direct", coll.Scan, directScan, nil},
	{"shm_doubling", coll.Scan, doublingScan, nil},
	{"shm_chain", coll.Exscan, chainExscan, nil},
	{"shm_direct", coll.Exscan, directExscan, nil},
	{"shm_doubling", coll.Exscan, doublingExscan, nil},

	{"shm_tree", coll.Gather, treeGather, allBlocks},
	{"shm_direct", coll.Gather, directGather, nil},
	{"shm_direct", coll.Gatherv, directGather, nil},
	{"shm_packed", coll.Scatter, packedScatter, allBlocks},
	{"shm_direct", coll.Scatter, directScatter, nil},
	{"shm_direct", coll.Scatterv, directScatter, nil},

	{"shm_tree", coll.Allgather, treeAllgather, buffer},
	{"shm_direct", coll.Allgather, directAllgather, nil},

	{"shm_packed", coll.Alltoall, packedAlltoall, allBlocks},
	{"shm_paired", coll.Alltoall, pairedAlltoall, nil},
	{"shm_paired", coll.Alltoallv, pairedAlltoall, nil},
}

// find returns nil if the collective has no such algorithm.
func find(kind coll.Kind, name string) *algorithm {
	for i := range algorithms {
		if a := &algorithms[i]; a.kind == plan.Ruled(kind) && a.name == name {
			return a
		}
	}
	return nil
}

func (component) Algorithms(kind coll.Kind) (names []string) {
	for _, a := range algorithms {
		if a.kind == plan.Ruled(kind) {
			names = append(names, a.name)
		}
	}
	return names
}

// A choice is an algorithm with a value for its parameter.
type choice struct {
	*algorithm
	chunk int
}

// Fits reports whether the algorithm's messages are short enough.
func (c choice) Fits(q plan.Query) bool { return c.whole == nil || c.whole(q) <= plan.MostPosted }

// Parse reads "name" or "name:chunk".
func (component) Parse(kind coll.Kind, text string) (plan.Choice, error) {
	name, number, given := strings.Cut(text, ":")
	c := choice{algorithm: find(kind, name)}
	if c.algorithm == nil {
		return choice{}, fmt.Errorf("%v has no %s", kind, name)
	}
	if !given {
		return c, nil
	}
	var err error
	switch c.chunk, err = config.ParseSize(number); {
	case c.whole != nil:
		return c, fmt.Errorf("%q: %s takes no parameter for %v", text, name, kind)
	case err != nil || c.chunk < leastChunk || c.chunk > mostChunk || c.chunk&(c.chunk-1) != 0:
		return c, fmt.Errorf("%q: after the colon, %s takes a chunk's bytes, a power of two from %d to %d", text, name, leastChunk, mostChunk)
	}
	return c, nil
}
