package sm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/coll"
	"github.com/tutti/tutti/internal/coll/plan"
	"github.com/tutti/tutti/internal/config"
)

// An algorithm is one way to make a collective.
type algorithm struct {
	name  string
	build func(*Builder)
	// whole, if set, gives the length of its longest message. Any other takes the size of its chunks as a parameter.
	whole func(coll.Query) int
}

func buffer(q coll.Query) int    { return q.Bytes }
func allBlocks(q coll.Query) int { return q.Bytes * q.Ranks }

// The last of a collective's algorithms fits every call.
var algorithms = [coll.Kinds][]algorithm{
	coll.Barrier:       {{"shm_tree", treeAllreduce, buffer}},
	coll.Bcast:         {{"shm_tree", treeBcast, nil}},
	coll.Reduce:        {{"shm_tree", treeReduce, nil}, {"shm_sliced", slicedReduce, nil}},
	coll.Allreduce:     {{"shm_tree", treeAllreduce, buffer}, {"shm_sliced", slicedAllreduce, nil}},
	coll.ReduceScatter: {{"shm_sliced", slicedReduceScatter, nil}},
	coll.Scan:          {{"shm_chain", chainScan, nil}, {"shm_direct", directScan, nil}, {"shm_doubling", doublingScan, nil}},
	coll.Exscan:        {{"shm_chain", chainExscan, nil}, {"shm_direct", directExscan, nil}, {"shm_doubling", doublingExscan, nil}},
	coll.Gather:        {{"shm_tree", treeGather, allBlocks}, {"shm_direct", directGather, nil}},
	coll.Gatherv:       {{"shm_direct", directGather, nil}},
	coll.Scatter:       {{"shm_packed", packedScatter, allBlocks}, {"shm_direct", directScatter, nil}},
	coll.Scatterv:      {{"shm_direct", directScatter, nil}},
	coll.Allgather:     {{"shm_tree", treeAllgather, buffer}, {"shm_direct", directAllgather, nil}},
	coll.Alltoall:      {{"shm_packed", packedAlltoall, allBlocks}, {"shm_paired", pairedAlltoall, nil}},
	coll.Alltoallv:     {{"shm_paired", pairedAlltoall, nil}},
}

// Defaults returns the rules that come after any others.
func Defaults() []coll.Rule {
	const kib, all = 1 << 10, coll.Unlimited
	crowded := func(kind coll.Kind, bytes int, algorithm string) coll.Rule {
		r := coll.Default(kind, all, bytes, algorithm)
		r.Crowded = true
		return r
	}
	rules := []coll.Rule{
		// This does the least work, and lets ranks run many calls ahead of others.
		crowded(coll.Reduce, 32*kib, "shm_tree"),
		// A short reduction gains more from a round less than from an even share of the work.
		coll.Default(coll.Allreduce, 2, 32*kib, "shm_tree"),
		coll.Default(coll.Allreduce, 4, 16*kib, "shm_tree"),
		coll.Default(coll.Allreduce, all, 8*kib, "shm_tree"),
		// With two ranks the root reads no more in a tree than it would in slices.
		coll.Default(coll.Reduce, 2, all, "shm_tree"),
		coll.Default(coll.Reduce, 4, 16*kib, "shm_tree"),
		coll.Default(coll.Reduce, all, 8*kib, "shm_tree"),
		coll.Default(coll.Gather, 32, all, "shm_direct"),
		coll.Default(coll.Gather, all, 64, "shm_tree"),
		coll.Default(coll.Scatter, all, kib, "shm_packed"),
		coll.Default(coll.Allgather, radix, all, "shm_direct:64K"),
		coll.Default(coll.Allgather, all, 64*kib, "shm_tree"),
		coll.Default(coll.Alltoall, all, 16*kib, "shm_packed"),
	}
	for _, scan := range []coll.Kind{coll.Scan, coll.Exscan} {
		rules = append(rules, crowded(scan, 32, "shm_direct"), crowded(scan, all, "shm_chain"), coll.Default(scan, radix, kib, "shm_direct"))
	}
	// Where every rank both writes and reads, none waits for a pipeline to fill, and fewer chunks cost less.
	chunks := [coll.Kinds]string{coll.Allgather: ":64K", coll.Alltoall: ":64K"}
	for kind, list := range algorithms {
		if list != nil {
			rules = append(rules, coll.Default(coll.Kind(kind), all, all, list[len(list)-1].name+chunks[kind]))
		}
	}
	return rules
}

// Algorithms returns the names of a collective's algorithms.
func Algorithms(kind coll.Kind) (names []string) {
	for _, a := range algorithms[kind.Ruled()] {
		names = append(names, a.name)
	}
	return names
}

// Rules choose the algorithm for each call.
type Rules = coll.Table[Choice]

// Compile returns the given rules, followed by the defaults.
func Compile(rules []coll.Rule) (*Rules, error) { return coll.Compile(Parse, rules, Defaults()) }

// A Choice is an algorithm with a value for its parameter.
type Choice struct {
	*algorithm
	chunk int
}

// Fits reports whether the algorithm's messages are short enough.
func (c Choice) Fits(q coll.Query) bool { return c.whole == nil || c.whole(q) <= plan.MostPosted }

// Parse reads "name" or "name:chunk".
func Parse(kind coll.Kind, text string) (Choice, error) {
	name, number, given := strings.Cut(text, ":")
	i := slices.Index(Algorithms(kind), name)
	if i < 0 {
		return Choice{}, fmt.Errorf("%v has no %s", kind, name)
	}
	c := Choice{algorithm: &algorithms[kind.Ruled()][i]}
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

// Fixed returns c, or another algorithm if c cannot fold from the left.
func Fixed(kind coll.Kind, c Choice) Choice {
	if kind == coll.Scan || kind == coll.Exscan {
		c.algorithm = &algorithms[kind][0]
	}
	return c
}
