// Package ompirules converts between Tutti's rules and the dynamic rules of Open MPI's coll_tuned component.
//
// Such a file lists collectives; for each, communicator sizes; and for each of those, message sizes with an algorithm.
// An entry holds from its size up to the next one's. The algorithm 0 leaves the choice to Open MPI.
package ompirules

import (
	"fmt"
	"slices"

	"github.com/tutti/tutti/coll"
)

// A collective is one of Open MPI's.
type collective struct {
	name       string
	kind       coll.Kind
	measure    measure
	algorithms []algorithm // numbered from 1; none if Tutti's rules have nothing to do with it
}

// A measure is what Open MPI takes for the size of a call.
type measure int

const (
	sameBytes measure = iota
	allBlocks         // Tutti's bytes times the ranks
	noBytes           // nothing that depends on the count
)

// An algorithm is one of Open MPI's, and Tutti's counterpart if there is one.
type algorithm struct {
	theirs, ours string
	segmented    bool // the size of a segment is the parameter of ours
}

func only(theirs string) algorithm            { return algorithm{theirs: theirs} }
func same(name string) algorithm              { return algorithm{theirs: name, ours: name} }
func like(theirs, ours string) algorithm      { return algorithm{theirs, ours, false} }
func segmented(theirs, ours string) algorithm { return algorithm{theirs, ours, true} }

var scans = []algorithm{like("linear", "chain"), same("recursive_doubling")}

// collectives is indexed by Open MPI's numbers.
var collectives = [...]collective{
	0: {"allgather", coll.Allgather, sameBytes, []algorithm{
		only("linear"), same("bruck"), same("recursive_doubling"), same("ring"), only("neighbor"), only("two_proc"), only("sparbit"),
	}},
	1: {name: "allgatherv"},
	2: {"allreduce", coll.Allreduce, sameBytes, []algorithm{
		only("basic_linear"), only("nonoverlapping"), same("recursive_doubling"), same("ring"), segmented("segmented_ring", "ring"),
		same("rabenseifner"),
	}},
	3: {"alltoall", coll.Alltoall, allBlocks, []algorithm{
		only("linear"), same("pairwise"), like("modified_bruck", "bruck"), only("linear_sync"), only("two_proc"),
	}},
	4: {"alltoallv", coll.Alltoallv, noBytes, []algorithm{only("basic_linear"), same("pairwise")}},
	5: {name: "alltoallw"},
	6: {"barrier", coll.Barrier, noBytes, []algorithm{
		only("linear"), only("double_ring"), only("recursive_doubling"), like("bruck", "dissemination"), only("two_proc"), only("tree"),
	}},
	7: {"bcast", coll.Bcast, sameBytes, []algorithm{
		only("basic_linear"), only("chain"), segmented("pipeline", "chain"), only("split_binary_tree"),
		segmented("binary_tree", "binary_tree"), like("binomial", "knomial"), like("knomial", "knomial:4"), same("scatter_allgather"),
		only("scatter_allgather_ring"),
	}},
	8:  {"exscan", coll.Exscan, noBytes, scans},
	9:  {"gather", coll.Gather, allBlocks, []algorithm{like("basic_linear", "linear"), like("binomial", "knomial"), only("linear_sync")}},
	10: {name: "gatherv"},
	11: {"reduce", coll.Reduce, sameBytes, []algorithm{
		only("linear"), only("chain"), segmented("pipeline", "chain"), segmented("binary", "binary_tree"), like("binomial", "knomial"),
		segmented("in-order_binary", "binary_tree"), like("rabenseifner", "scatter_gather"),
	}},
	12: {"reduce_scatter", coll.ReduceScatter, sameBytes, []algorithm{
		only("non-overlapping"), like("recursive_halving", "circulant"), same("ring"), only("butterfly"),
	}},
	13: {"reduce_scatter_block", coll.ReduceScatter, sameBytes, []algorithm{
		only("basic_linear"), only("recursive_doubling"), like("recursive_halving", "circulant"), only("butterfly"),
	}},
	14: {"scan", coll.Scan, noBytes, scans},
	15: {"scatter", coll.Scatter, allBlocks, []algorithm{like("basic_linear", "linear"), like("binomial", "knomial"), like("linear_nb", "linear")}},
	16: {name: "scatterv"},
	17: {name: "neighbor_allgather"},
	18: {name: "neighbor_allgatherv"},
	19: {name: "neighbor_alltoall"},
	20: {name: "neighbor_alltoallv"},
	21: {name: "neighbor_alltoallw"},
}

// bands cuts a range of ranks at the powers of two. A size over all blocks is converted for each band's first number.
func bands(ranks coll.Range) (list []coll.Range) {
	const last = 4096
	for edge := 2; edge <= min(last, ranks.To); edge *= 2 {
		if edge > ranks.From {
			list = append(list, coll.Range{From: ranks.From, To: edge - 1})
			ranks.From = edge
		}
	}
	return append(list, ranks)
}

const bandsNote = "Open MPI sizes %s by all its blocks, and Tutti by one; the limits are exact where the ranks are a power of two"

// notes say what a conversion has left out or changed, each thing once.
type notes struct {
	list []string
	seen map[string]bool
}

func (n *notes) add(origin, format string, args ...any) {
	note := origin + ": " + fmt.Sprintf(format, args...)
	if n.seen == nil {
		n.seen = map[string]bool{}
	}
	if !n.seen[note] {
		n.seen[note], n.list = true, append(n.list, note)
	}
}

// number returns that of the first algorithm that passes a test, or 0.
func (c *collective) number(test func(algorithm) bool) int {
	return 1 + slices.IndexFunc(c.algorithms, test)
}
