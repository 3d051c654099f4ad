package planner

import (
	"slices"

	"github.com/tutti/tutti/internal/coll"
	"github.com/tutti/tutti/internal/coll/plan"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/internal/topo"
)

// Questions are what a call asks the rules.
type Questions struct {
	Inside, Between []coll.Query
	Leaders         bool // it goes through the nodes' leaders
}

// Ask returns the questions of a call's first rank, where the ranks are spread evenly over some nodes.
func Ask(rules *Rules, call coll.Query, nodes int) Questions {
	var r recorder
	w, p := newWorkshop(&Config{Layout: ranks.Even(call.Ranks, nodes), Rules: rules, Domain: func(int) topo.Domain { return topo.Domain{} }}), new(Plan)
	w.joiner.Parts = &r
	w.make(p, plan.Even(call, 0))
	r.asked.Leaders = p.lanes > 0
	return r.asked
}

type recorder struct{ asked Questions }

func (r *recorder) Inside(kind coll.Kind, task *plan.Task) {
	if q := task.Query(kind); !slices.Contains(r.asked.Inside, q) {
		r.asked.Inside = append(r.asked.Inside, q)
	}
}

// Between leaves out a pipeline's last segment, unless that is its only one.
func (r *recorder) Between(kind coll.Kind, task *plan.Task, _ *plan.Schedule, _ func(int) int) {
	if r.asked.Between == nil {
		r.asked.Between = []coll.Query{task.Query(kind)}
	}
}
