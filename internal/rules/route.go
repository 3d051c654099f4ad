package rules

import (
	"github.com/tutti/tutti/internal/coll"
	"github.com/tutti/tutti/internal/coll/planner"
)

// A Stop is a question that a call puts to a layer.
type Stop struct {
	Layer *Layer
	coll.Query
}

// Route returns the stops of a call that Tutti serves, on ranks that are spread evenly over some nodes.
func (b *Book) Route(call coll.Query, nodes int) (stops []Stop) {
	asked := planner.Ask(&b.Tables, call, nodes)
	if asked.Leaders && Leaders.Algorithms(call.Kind) != nil {
		stops = []Stop{{Leaders, call}}
	}
	for _, q := range asked.Between {
		stops = append(stops, Stop{Network, q})
	}
	for _, q := range asked.Inside {
		stops = append(stops, Stop{Node, q})
	}
	return stops
}

// Call returns the query for a call whose size is as benchmarks give it: that of one block, where there are several.
func Call(kind coll.Kind, ranks, size int) coll.Query {
	q := coll.Query{Kind: kind, Ranks: ranks}
	q.Bytes = size * blocks(q)
	return q
}

// Size is the reverse of [Call].
func Size(q coll.Query) int { return q.Bytes / max(1, blocks(q)) }

func blocks(q coll.Query) int {
	switch q.Kind.Ruled() {
	case coll.Barrier, coll.Gatherv, coll.Scatterv, coll.Alltoallv:
		return 0
	case coll.Allgather, coll.ReduceScatter:
		return q.Ranks
	}
	return 1
}
