package planner

import (
	"cmp"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
)

// A router takes a call to the components that write its plan.
type router struct {
	*Config
	stages  plan.Stages // the router itself, unless it only asks questions
	loop    plan.Writer
	node    plan.NodeBuilder
	network plan.NetworkBuilder
	leaders plan.LeaderBuilder

	plan  *Plan
	task  plan.Task
	fixed bool // the result's bits must depend only on the inputs
}

// newRouter returns one that has its stages planned by others, or else by itself.
func newRouter(cfg *Config, stages plan.Stages) *router {
	node, index := cfg.Layout.Place(cfg.Rank)
	r := &router{Config: cfg}
	r.stages = cmp.Or[plan.Stages](stages, r)
	if rules := cfg.Rules.Node; rules != nil {
		members := cfg.Node
		members.Size, members.Self = cfg.Layout.Nodes[node].Len(), index
		r.node = rules.Component.NewBuilder(members, &r.loop)
	}
	if rules := cfg.Rules.Network; rules != nil {
		r.network = rules.Component.NewBuilder()
	}
	if rules := cfg.Rules.Leaders; rules != nil {
		r.leaders = rules.Component.NewBuilder(r.stages, &r.loop, cfg.Layout, rules)
	}
	return r
}

func (r *router) make(p *Plan, s *plan.Shape) {
	r.plan, r.fixed = p, r.Reproducible && s.Rounds
	p.shape.Set(s)
	p.Reset()
	p.Output, p.leaders, p.Reused = s.DstBytes, 0, false
	r.loop.Begin(&p.Plan)
	p.shape.Task(&r.task, r.Rank, r.Layout.Size)

	output := r.task.Dst.Span
	if s.Overlap == plan.AtFront {
		r.task.Dst.Span = p.Reserve(output.N)
	}
	if r.route(s.Kind); s.Overlap == plan.AtFront {
		r.overwriteInput(output)
	}
	p.AddReleases()
}

func (r *router) route(kind coll.Kind) {
	l := r.Layout
	switch {
	case kind == plan.Neighbor:
		r.node.Exchange(&r.task, r.Graph)
		return
	case l.Size == 1, len(l.Nodes) == 1 && !r.Flat:
		r.stages.Inside(kind, &r.task)
		return
	case l.Most > 1 && !r.Flat && !r.fixed:
		if r.plan.leaders = r.leaders.Build(kind, &r.task); r.plan.leaders > 0 {
			return
		}
	}
	r.plan.Cross(0, 1, 1)
	r.stages.Between(kind, &r.task, &r.plan.Last, nil)
}

// overwriteInput ends the plan with a copy of its result to memory that the input has had.
func (r *router) overwriteInput(output plan.Span) {
	p := r.plan
	for i := range p.Loop {
		p.Loop[i].Loan = plan.NoLoan
	}
	if r.loop.Lag = p.Iterations; p.Segments == 0 {
		r.loop.Lag--
	}
	r.loop.Copy(output.Whole(), r.task.Dst.Whole())
}

func (r *router) Inside(kind coll.Kind, task *plan.Task) {
	var choice plan.Choice
	if r.node != nil {
		q := task.Query(kind)
		q.Crowded = r.Crowding > 1
		row := r.Rules.Node.Find(q)
		if choice, r.plan.inside = row.Choice, row.Algorithm; r.fixed {
			r.plan.inside = plan.FixedName
		}
	}
	switch {
	case task.Size > 1:
		r.node.Build(kind, task, choice, r.fixed)
	case kind != coll.Bcast && kind != coll.Exscan:
		r.loop.Copy(task.Dst.Block(0).Whole(), task.Src.Block(0).Whole())
	}
}

func (r *router) Relay(task *plan.Task, leaders int, held plan.Piece) plan.Relay {
	return r.node.Relay(task, leaders, held)
}

// Between is as in plan.Stages. Without rankOn, the task's ranks are the communicator's.
func (r *router) Between(kind coll.Kind, task *plan.Task, s *plan.Schedule, rankOn func(int) int) {
	if r.plan.between = r.Rules.Network.Find(task.Query(kind)).Choice; r.fixed {
		r.plan.between = r.Rules.Network.Component.Fixed(kind)
	}
	r.network.Build(&r.plan.Plan, s, task, r.plan.between)
	for q := range plan.Work {
		for i := 0; i < len(s.Moves[q]) && rankOn != nil; i++ {
			s.Moves[q][i].Peer = int32(rankOn(int(s.Moves[q][i].Peer)))
		}
	}
}
