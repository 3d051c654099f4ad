// Package rules reads and writes the rules that choose algorithms, and hands each component its share.
package rules

import (
	"slices"
	"strings"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/plan/planner"
)

// A Book is a list of rules, as the components take it. It never changes.
type Book struct {
	Rules  []coll.Rule                 // without the defaults; of those that cover a call, the first counts
	MPI    *plan.Table[plan.Component] // whose choices are Servers
	Tables planner.Rules
}

// New checks rules and sorts them into layers.
func New(rules []coll.Rule) (*Book, error) {
	for _, r := range rules {
		if known := Algorithms(r.Kind); !slices.Contains(known, plan.NameOf(r.Algorithm)) {
			return nil, fault.Argument("%s: %q names no algorithm for %v; choose from %s", r.Origin, r.Algorithm, r.Kind, strings.Join(known, ", "))
		}
	}
	b := &Book{Rules: rules}
	for _, l := range Layers {
		if err := l.compile(b, slices.DeleteFunc(slices.Clone(rules), func(r coll.Rule) bool { return !l.Has(r) })); err != nil {
			return nil, err
		}
	}
	return b, nil
}
