// Package sim prices plans on a model of a cluster, counts what they move, and fits the model to measured calls.
//
// Each rank has a CPU, and each node a full-duplex link to a switch that never blocks. Shared memory never runs out.
package sim

import (
	"fmt"
	"slices"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/plan/planner"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/internal/rules"
	"github.com/tutti/tutti/internal/topo"
)

// A Model gives costs in microseconds.
type Model struct {
	Latency  float64 // of a message in flight
	Overhead float64 // of a message, for the CPU at each end
	Transfer float64 // of a byte on a link
	Work     float64 // of a byte that is reduced or copied
}

func (m Model) String() string {
	return fmt.Sprintf("latency %.1f µs, %.1f µs of CPU at each end of a message, links at %s, reductions at %s",
		m.Latency, m.Overhead, rate(m.Transfer), rate(m.Work))
}

func rate(perByte float64) string {
	if perByte < 1.1*leastPerByte {
		return fmt.Sprintf("an assumed %.0f GB/s (too fast to measure here)", 1e-3/leastPerByte)
	}
	return fmt.Sprintf("%.3g GB/s", 1e-3/perByte)
}

// A Cluster is where a call runs. Its nodes are alike.
type Cluster struct {
	Layout *ranks.Layout
	Domain func(index int) topo.Domain // of a node's ranks
	Rules  *planner.Rules
}

// depth is that of a program's first boards.
const depth = 128

// A Call is all ranks' plans.
type Call struct {
	Cluster
	plans []*plan.Plan
	match map[*plan.Schedule][]int32 // for each send, the number of the peer's receive
}

// Plan makes the plans of a call with the root 0 and equal blocks.
func (c Cluster) Plan(q plan.Query) *Call {
	plans := make([]*plan.Plan, q.Ranks)
	for rank := range plans {
		plans[rank] = c.planOf(q, rank)
	}
	return c.connect(plans)
}

func (c Cluster) planOf(q plan.Query, rank int) *plan.Plan {
	cfg := planner.Config{Layout: c.Layout, Rank: rank, Rules: c.Rules, Node: plan.Node{Depth: depth, Domain: c.Domain}}
	return &planner.New(cfg).Shaped(plan.Even(q, rank)).Plan
}

// manyMoves is how many all ranks may have together before one stands for all, if it can.
const manyMoves = 20_000

// NewCall plans a call by one of the network's algorithms, with one rank on each node.
func NewCall(q plan.Query, algorithm string) (*Call, error) { return newCall(q, algorithm, manyMoves) }

func newCall(q plan.Query, algorithm string, manyMoves int) (*Call, error) {
	book, err := rules.New([]coll.Rule{plan.Default(plan.Ruled(q.Kind), plan.Unlimited, plan.Unlimited, algorithm)})
	if err != nil {
		return nil, err
	}
	c := Cluster{Layout: ranks.Even(q.Ranks, q.Ranks), Rules: &planner.Rules{Network: book.Tables.Network}}
	first := c.planOf(q, 0)
	if len(first.Last.Moves[plan.Sends])*q.Ranks <= manyMoves || !c.inLockstep(q, len(first.Last.Moves[plan.Sends])) {
		return c.Plan(q), nil
	}
	for _, moves := range first.Last.Moves {
		for i := range moves {
			moves[i].Peer = 0
		}
	}
	c.Layout = ranks.Even(1, 1)
	return c.connect([]*plan.Plan{first}), nil
}

// inLockstep reports whether all ranks seem to do alike, in as many rounds as there are ranks or more. A rank then gets
// each message when its own arrives elsewhere, and may as well send to itself. That makes a ring's cost linear.
func (c Cluster) inLockstep(q plan.Query, sends int) bool {
	return sends >= q.Ranks-1 && !slices.ContainsFunc([]int{0, 1, q.Ranks / 2, q.Ranks - 1}, func(rank int) bool {
		moves := c.planOf(q, rank).Last.Moves
		return len(moves[plan.Sends]) != sends || len(moves[plan.Receives]) != sends
	})
}

// connect pairs sends with receives. Between two ranks they match in order.
func (c Cluster) connect(plans []*plan.Plan) *Call {
	type pair struct{ from, to int32 }
	call := &Call{c, plans, map[*plan.Schedule][]int32{}}
	for _, schedule := range []func(*plan.Plan) *plan.Schedule{
		func(p *plan.Plan) *plan.Schedule { return &p.Usual },
		func(p *plan.Plan) *plan.Schedule { return &p.Last },
	} {
		waiting := map[pair][]int32{}
		for rank, p := range plans {
			for i, m := range schedule(p).Moves[plan.Receives] {
				ends := pair{m.Peer, int32(rank)}
				waiting[ends] = append(waiting[ends], int32(i))
			}
		}
		for rank, p := range plans {
			s := schedule(p)
			for _, m := range s.Moves[plan.Sends] {
				ends := pair{int32(rank), m.Peer}
				call.match[s], waiting[ends] = append(call.match[s], waiting[ends][0]), waiting[ends][1:]
			}
		}
	}
	return call
}
