package rules

import (
	"slices"

	"github.com/tutti/tutti/internal/coll"
	"github.com/tutti/tutti/internal/coll/hier"
	"github.com/tutti/tutti/internal/coll/sm"
	"github.com/tutti/tutti/internal/coll/tuned"
)

// A Layer is a level at which a choice is made. An algorithm's name says which it belongs to.
type Layer struct {
	Name       string
	Algorithms func(coll.Kind) []string
	Defaults   func() []coll.Rule
	// Choose returns the rule for a call, and the earlier ones that cover it but whose algorithms cannot make it.
	Choose  func(*Book, coll.Query) (chosen coll.Rule, unfit []coll.Rule)
	compile func(*Book, []coll.Rule) error
}

// The layers.
var (
	MPI     = newLayer("mpi", servers, serverDefaults, compileServers, func(b *Book) **coll.Table[Server] { return &b.MPI })
	Leaders = newLayer("leaders", hier.Algorithms, hier.Defaults, hier.Compile, func(b *Book) **hier.Rules { return &b.Tables.Leaders })
	Network = newLayer("network", tuned.Algorithms, tuned.Defaults, tuned.Compile, func(b *Book) **tuned.Rules { return &b.Tables.Network })
	Node    = newLayer("node", sm.Algorithms, sm.Defaults, sm.Compile, func(b *Book) **sm.Rules { return &b.Tables.Node })
)

// Layers are in the order in which a call meets them.
var Layers = []*Layer{MPI, Leaders, Network, Node}

func newLayer[C coll.Choice](
	name string, algorithms func(coll.Kind) []string, defaults func() []coll.Rule,
	compile func([]coll.Rule) (*coll.Table[C], error), field func(*Book) **coll.Table[C],
) *Layer {
	l := &Layer{Name: name, Algorithms: algorithms, Defaults: defaults}
	l.compile = func(b *Book, rules []coll.Rule) (err error) {
		*field(b), err = compile(rules)
		return err
	}
	l.Choose = func(b *Book, q coll.Query) (_ coll.Rule, unfit []coll.Rule) {
		table := *field(b)
		chosen, rows := table.Find(q), table[q.Kind.Ruled()]
		for i := 0; &rows[i] != chosen; i++ {
			if rows[i].Covers(q) {
				unfit = append(unfit, rows[i].Rule)
			}
		}
		return chosen.Rule, unfit
	}
	return l
}

// Has reports whether a rule is for the layer.
func (l *Layer) Has(r coll.Rule) bool { return slices.Contains(l.Algorithms(r.Kind), r.Name()) }
