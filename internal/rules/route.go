package rules

import (
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/plan/planner"
)

// A Stop is a question that a call puts to a layer.
type Stop struct {
	Layer *Layer
	plan.Query
}

// Route returns the stops of a call that Tutti serves, on ranks that are spread evenly over some nodes.
func (b *Book) Route(call plan.Query, nodes int) (stops []Stop) {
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
func Call(kind coll.Kind, ranks, size int) plan.Query {
	q := plan.Query{Kind: kind, Ranks: ranks}
	q.Bytes = size * blocks(q)
	return q
}

// Size is the reverse of [Call].
func Size(q plan.Query) int { return q.Bytes / max(1, blocks(q)) }

func blocks(q plan.Query) int {
	switch plan.Ruled(q.Kind) {
	case coll.Barrier, coll.Gatherv, coll.Scatterv, coll.Alltoallv:
		return 0
	case coll.Allgather, coll.ReduceScatter:
		return q.Ranks
	}
	return 1
}
