package planner

import (
	"github.com/tutti/tutti/internal/coll"
	"github.com/tutti/tutti/internal/coll/hier"
	"github.com/tutti/tutti/internal/coll/plan"
	"github.com/tutti/tutti/internal/coll/sm"
	"github.com/tutti/tutti/internal/coll/tuned"
)

// A workshop is all that it takes to make a plan.
type workshop struct {
	*Config
	local   *sm.Builder
	network tuned.Builder
	joiner  hier.Builder

	plan  *Plan
	task  plan.Task
	fixed bool // the result's bits must depend only on the inputs
}

func newWorkshop(cfg *Config) *workshop {
	node, index := cfg.Layout.Place(cfg.Rank)
	w := &workshop{Config: cfg}
	w.local = sm.NewBuilder(sm.Node{
		Size: cfg.Layout.Nodes[node].Len(), Self: index, Domain: cfg.Domain, Depth: cfg.Depth, Crowding: cfg.Crowding, SingleCopy: cfg.SingleCopy,
	})
	w.joiner = hier.Builder{Parts: w, Layout: cfg.Layout, Rules: cfg.Rules.Leaders, Local: w.local}
	return w
}

func (w *workshop) make(p *Plan, s *plan.Shape) {
	w.plan, w.fixed = p, w.Reproducible && s.Rounds
	p.shape.Set(s)
	p.Reset()
	p.Output, p.lanes, p.Reused = s.DstBytes, 0, false
	w.local.Begin(&p.Plan)
	w.local.FromTheLeft = w.fixed
	p.shape.Task(&w.task, w.Rank, w.Layout.Size)

	output := w.task.Dst.Span
	if s.Overlap == plan.AtFront {
		w.task.Dst.Span = p.Reserve(output.N)
	}
	if w.route(s.Kind); s.Overlap == plan.AtFront {
		w.overwriteInput(output)
	}
	p.AddReleases()
}

func (w *workshop) route(kind coll.Kind) {
	l, parts := w.Layout, w.joiner.Parts
	switch {
	case l.Size == 1, len(l.Nodes) == 1 && !w.Flat:
		parts.Inside(kind, &w.task)
		return
	case l.Most > 1 && !w.Flat && !w.fixed:
		if w.plan.lanes = w.joiner.Build(&w.plan.Plan, kind, &w.task); w.plan.lanes > 0 {
			return
		}
	}
	w.plan.Cross(0, 1, 1)
	parts.Between(kind, &w.task, &w.plan.Last, nil)
}

// overwriteInput ends the plan with a copy of its result to memory that the input has had.
func (w *workshop) overwriteInput(output plan.Span) {
	p := w.plan
	for i := range p.Loop {
		p.Loop[i].Loan = plan.NoLoan
	}
	if w.local.Lag = p.Iterations; p.Segments == 0 {
		w.local.Lag--
	}
	w.local.Copy(output.Whole(), w.task.Dst.Whole())
}

// Inside is one of hier.Parts.
func (w *workshop) Inside(kind coll.Kind, task *plan.Task) {
	q := task.Query(kind)
	q.Crowded = w.Crowding > 1
	row := w.Rules.Node.Find(q)
	choice := row.Choice
	if w.plan.inside = row.Algorithm; w.fixed {
		choice, w.plan.inside = sm.Fixed(kind, choice), tuned.Fixed(kind).String()
	}
	switch {
	case task.Size > 1:
		w.local.Build(task, choice)
	case kind != coll.Bcast && kind != coll.Exscan:
		w.local.Copy(task.Dst.Block(0).Whole(), task.Src.Block(0).Whole())
	}
}

// Between is one of hier.Parts. Without rankOn, the task's ranks are the communicator's.
func (w *workshop) Between(kind coll.Kind, task *plan.Task, s *plan.Schedule, rankOn func(int) int) {
	if w.plan.between = w.Rules.Network.Find(task.Query(kind)).Choice; w.fixed {
		w.plan.between = tuned.Fixed(kind)
	}
	w.network.Build(&w.plan.Plan, s, task, w.plan.between)
	for q := range plan.Work {
		for i := 0; i < len(s.Moves[q]) && rankOn != nil; i++ {
			s.Moves[q][i].Peer = int32(rankOn(int(s.Moves[q][i].Peer)))
		}
	}
}
