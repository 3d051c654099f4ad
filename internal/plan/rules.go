package plan

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/fault"
)

// A Query is what decides a call's algorithm. It is the same on all ranks.
type Query struct {
	Kind         coll.Kind
	Ranks, Bytes int // as a rule counts them
	Ordered      bool
	Crowded      bool // the ranks take turns on their CPUs
}

// IsUnder reports whether a rule of its collective covers the call.
func (q Query) IsUnder(r *coll.Rule) bool {
	return r.Ranks.Has(q.Ranks) && r.Bytes.Has(q.Bytes) && (q.Crowded || !r.Crowded)
}

// Unlimited is the end of an open range.
const Unlimited = math.MaxInt

// UpTo returns the range from 0.
func UpTo(n int) coll.Range { return coll.Range{To: n} }

// NameOf returns an algorithm without its parameter.
func NameOf(algorithm string) string {
	name, _, _ := strings.Cut(algorithm, ":")
	return name
}

// Default returns a component's own rule for the calls up to some limits.
func Default(kind coll.Kind, ranks, bytes int, algorithm string) coll.Rule {
	return coll.Rule{Kind: kind, Ranks: UpTo(ranks), Bytes: UpTo(bytes), Algorithm: algorithm, Origin: "default"}
}

// A Table holds one component's rules in order. It never changes, so communicators may share it.
type Table[C Component] struct {
	Component C
	Rows      [Kinds][]Row
}

// A Row is a rule, and the component's reading of its algorithm.
type Row struct {
	coll.Rule
	Choice Choice
}

// Compile returns a table of the given rules, followed by the component's defaults.
func Compile[C Component](component C, rules []coll.Rule) (*Table[C], error) {
	t := &Table[C]{Component: component}
	for _, rule := range slices.Concat(rules, component.Defaults()) {
		choice, err := component.Parse(rule.Kind, rule.Algorithm)
		if err != nil {
			return nil, fault.Argument("%s: %v", rule.Origin, err)
		}
		t.Rows[rule.Kind] = append(t.Rows[rule.Kind], Row{rule, choice})
	}
	return t, nil
}

// Find returns the first row that covers a call and fits it. The defaults leave no call out.
func (t *Table[C]) Find(q Query) *Row {
	rows := t.Rows[Ruled(q.Kind)]
	for i := range rows {
		if r := &rows[i]; q.IsUnder(&r.Rule) && r.Choice.Fits(q) {
			return r
		}
	}
	panic(fmt.Sprintf("plan: no rule covers %+v", q))
}
