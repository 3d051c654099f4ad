// Package planner makes a rank's plans: it asks the rules for algorithms, has those write their parts, and keeps the results.
package planner

import (
	"fmt"

	"github.com/tutti/tutti/internal/coll"
	"github.com/tutti/tutti/internal/coll/hier"
	"github.com/tutti/tutti/internal/coll/plan"
	"github.com/tutti/tutti/internal/coll/sm"
	"github.com/tutti/tutti/internal/coll/tuned"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/internal/topo"
)

// Rules choose the algorithms.
type Rules struct {
	Leaders *hier.Rules
	Network *tuned.Rules
	Node    *sm.Rules
}

// A Config describes one member's side of a communicator.
type Config struct {
	Layout *ranks.Layout
	Rank   int
	Rules  *Rules

	Depth        int // of this node's board
	Crowding     int // how many ranks take turns on each of its CPUs
	SingleCopy   bool
	Flat         bool                         // some node has no board, so all ranks use only messages
	Domain       func(member int) topo.Domain // of this node's members
	Reproducible bool
}

// A Plan is how a rank makes the calls of one shape.
type Plan struct {
	plan.Plan
	Reused bool // it has been asked for more than once
	shape  plan.Shape

	lanes   int
	inside  string
	between tuned.Choice
}

// Algorithm names what the plan runs. Of a call across nodes, it names the network's part only on a leader.
func (p *Plan) Algorithm() string {
	switch {
	case p.lanes > 0 && p.Segments > 0:
		return fmt.Sprint(hier.Name(p.lanes), "+", p.between)
	case p.lanes > 0:
		return hier.Name(p.lanes)
	case p.Segments > 0:
		return p.between.String()
	}
	return p.inside
}

// mostPlans is how many a planner keeps. A program's inner loop seldom has more shapes.
const mostPlans = 16

// It keeps fewer if they have so many steps between them.
const mostSteps = 16 << 10

// A Planner serves one member of a communicator.
type Planner struct {
	cfg   Config
	shape plan.Shape
	plans []*Plan // those that were used last, the latest first
	*workshop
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
		if i = p.makeRoom(); p.workshop == nil {
			p.workshop = newWorkshop(&p.cfg)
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
		if steps += cap(kept.Loop); steps > mostSteps || i == mostPlans-1 {
			clear(p.plans[i+1:])
			p.plans = p.plans[:i+1]
			return i
		}
	}
	p.plans = append(p.plans, new(Plan))
	return len(p.plans) - 1
}
