// Package planner makes a rank's plans: it asks the rules for algorithms, has those write their parts, and keeps the results.
package planner

import (
	"fmt"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/ranks"
)

// Rules choose the algorithms. A table that the layout has no use for may be nil.
type Rules struct {
	Leaders *plan.Table[plan.LeaderComponent]
	Network *plan.Table[plan.NetworkComponent]
	Node    *plan.Table[plan.NodeComponent]
}

// A Config describes one member's side of a communicator.
type Config struct {
	Layout *ranks.Layout
	Rank   int
	Rules  *Rules
	Graph  *plan.Graph // for Neighbor calls, which must be on one node

	plan.Node         // but for its Size and Self, which the layout has
	Flat         bool // some node has no board, so all ranks use only messages
	Reproducible bool
}

// A Plan is how a rank makes the calls of one shape.
type Plan struct {
	plan.Plan
	Reused bool // it has been asked for more than once
	shape  plan.Shape

	leaders int
	inside  string
	between plan.Choice
}

// Algorithm names what the plan runs. Of a call across nodes, it names the network's part only on a leader.
func (p *Plan) Algorithm() string {
	switch {
	case p.leaders > 0 && p.Segments > 0:
		return fmt.Sprint(plan.WithLeaders(p.leaders), "+", p.between)
	case p.leaders > 0:
		return plan.WithLeaders(p.leaders)
	case p.Segments > 0:
		return fmt.Sprint(p.between)
	}
	return p.inside
}

// MostPlans is how many a planner keeps. A loop over roots and a few lengths, as in a factorisation, has tens of shapes.
const MostPlans = 64

// It keeps fewer if they have so many steps between them.
const mostSteps = 16 << 10

// A Planner serves one member of a communicator.
type Planner struct {
	cfg   Config
	shape plan.Shape
	plans []*Plan // those that were used last, the latest first
	*router
}

// New returns a planner.
func New(cfg Config) *Planner { return &Planner{cfg: cfg} }

// For returns the plan for a call. It is good until the next is asked for.
func (p *Planner) For(call *coll.Call) *Plan {
	p.shape.Describe(call, p.cfg.Rank, p.cfg.Layout.Size)
	return p.Shaped(&p.shape)
}

// Shaped is For, given only the call's shape.
func (p *Planner) Shaped(s *plan.Shape) *Plan {
	i := 0
	for i < len(p.plans) && !p.plans[i].shape.Equal(s) {
		i++
	}
	if i < len(p.plans) {
		p.plans[i].Reused = true
	} else {
		if i = p.makeRoom(); p.router == nil {
			p.router = newRouter(&p.cfg, nil)
		}
		p.make(p.plans[i], s)
	}
	for ; i > 0; i-- {
		p.plans[i-1], p.plans[i] = p.plans[i], p.plans[i-1]
	}
	return p.plans[0]
}

// makeRoom returns the place for a new plan. That takes the memory of the oldest, so even lengths that never recur cost
// no allocation.
func (p *Planner) makeRoom() int {
	steps := 0
	for i, kept := range p.plans {
		if steps += cap(kept.Loop); steps > mostSteps || i == MostPlans-1 {
			clear(p.plans[i+1:])
			p.plans = p.plans[:i+1]
			return i
		}
	}
	p.plans = append(p.plans, new(Plan))
	return len(p.plans) - 1
}
