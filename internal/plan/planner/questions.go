package planner

import (
	"slices"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/internal/topo"
)

// Questions are what a call asks the rules.
type Questions struct {
	Inside, Between []plan.Query
	Leaders         bool // it goes through the nodes' leaders
}

// Ask returns the questions of a call's first rank, where the ranks are spread evenly over some nodes.
func Ask(rules *Rules, call plan.Query, nodes int) Questions {
	var r recorder
	w, p := newRouter(&Config{Layout: ranks.Even(call.Ranks, nodes), Rules: rules, Node: plan.Node{Domain: func(int) topo.Domain { return topo.Domain{} }}}, &r), new(Plan)
	r.router = w
	w.make(p, plan.Even(call, 0))
	r.asked.Leaders = p.leaders > 0
	return r.asked
}

// A recorder notes the questions of the stages, in place of planning them.
type recorder struct {
	*router
	asked Questions
}

func (r *recorder) Inside(kind coll.Kind, task *plan.Task) {
	if q := task.Query(kind); !slices.Contains(r.asked.Inside, q) {
		r.asked.Inside = append(r.asked.Inside, q)
	}
}

// Between leaves out a pipeline's last segment, unless that is its only one.
func (r *recorder) Between(kind coll.Kind, task *plan.Task, _ *plan.Schedule, _ func(int) int) {
	if r.asked.Between == nil {
		r.asked.Between = []plan.Query{task.Query(kind)}
	}
}
