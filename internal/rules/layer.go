package rules

import (
	"slices"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/coll/hier"
	"github.com/tutti/tutti/coll/sm"
	"github.com/tutti/tutti/coll/tuned"
	"github.com/tutti/tutti/internal/plan"
)

// A Layer is a level at which a choice is made. An algorithm's name says which it belongs to.
type Layer struct {
	Name string
	coll.Component
	// Choose returns the rule for a call, and the earlier ones that cover it but whose algorithms cannot make it.
	Choose  func(*Book, plan.Query) (chosen coll.Rule, unfit []coll.Rule)
	compile func(*Book, []coll.Rule) error
}

// The layers.
var (
	MPI     = newLayer("mpi", servers{}, func(b *Book) **plan.Table[plan.Component] { return &b.MPI })
	Leaders = newLayer("leaders", hier.Component, func(b *Book) **plan.Table[plan.LeaderComponent] { return &b.Tables.Leaders })
	Network = newLayer("network", tuned.Component, func(b *Book) **plan.Table[plan.NetworkComponent] { return &b.Tables.Network })
	Node    = newLayer("node", sm.Component, func(b *Book) **plan.Table[plan.NodeComponent] { return &b.Tables.Node })
)

// Layers are in the order in which a call meets them.
var Layers = []*Layer{MPI, Leaders, Network, Node}

// newLayer takes a component that is also a C.
func newLayer[C plan.Component](name string, component coll.Component, field func(*Book) **plan.Table[C]) *Layer {
	l := &Layer{Name: name, Component: component}
	l.compile = func(b *Book, rules []coll.Rule) (err error) {
		*field(b), err = plan.Compile(component.(C), rules)
		return err
	}
	l.Choose = func(b *Book, q plan.Query) (_ coll.Rule, unfit []coll.Rule) {
		table := *field(b)
		chosen, rows := table.Find(q), table.Rows[plan.Ruled(q.Kind)]
		for i := 0; &rows[i] != chosen; i++ {
			if q.IsUnder(&rows[i].Rule) {
				unfit = append(unfit, rows[i].Rule)
			}
		}
		return chosen.Rule, unfit
	}
	return l
}

// Has reports whether a rule is for the layer.
func (l *Layer) Has(r coll.Rule) bool {
	return slices.Contains(l.Algorithms(r.Kind), plan.NameOf(r.Algorithm))
}
