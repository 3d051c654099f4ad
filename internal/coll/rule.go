package coll

import (
	"fmt"
	"math"
	"strings"

	"github.com/tutti/tutti/internal/fault"
)

// A Query is what decides a call's algorithm. It is the same on all ranks.
type Query struct {
	Kind  Kind
	Ranks int
	// Bytes is the whole result of an allgather, the whole input of a reduce-scatter, 0 where only pairs of ranks know
	// their lengths, and otherwise one rank's buffer or block.
	Bytes   int
	Ordered bool
	Crowded bool // the ranks take turns on their CPUs
}

// A Rule names the algorithm for some calls.
type Rule struct {
	Kind         Kind // a v-form in which all ranks know all lengths goes by the rules of its plain form
	Ranks, Bytes Range
	Algorithm    string // a name, and perhaps a colon and a parameter
	Crowded      bool   // a default that is only for such calls
	Predicted    bool   // by a model, and not measured
	Origin       string // such as a file and a line
}

// A Range includes both its ends.
type Range struct{ From, To int }

// Unlimited is the end of an open Range.
const Unlimited = math.MaxInt

// UpTo returns the range from 0.
func UpTo(n int) Range { return Range{0, n} }

// Has reports whether n is in the range.
func (r Range) Has(n int) bool { return r.From <= n && n <= r.To }

// Covers reports whether the rule is for a call of its collective.
func (r *Rule) Covers(q Query) bool {
	return r.Ranks.Has(q.Ranks) && r.Bytes.Has(q.Bytes) && (q.Crowded || !r.Crowded)
}

// Name returns the algorithm without its parameter.
func (r *Rule) Name() string {
	name, _, _ := strings.Cut(r.Algorithm, ":")
	return name
}

// Ruled returns the collective whose rules k goes by.
func (k Kind) Ruled() Kind {
	if k == ReduceScatterv || k == Allgatherv {
		return k - 1
	}
	return k
}

// A Choice is a module's reading of a rule's algorithm.
type Choice interface {
	// Fits reports whether the algorithm can make a call.
	Fits(Query) bool
}

// A Table holds one module's rules in order. It never changes, so communicators may share it.
type Table[C Choice] [Kinds][]Row[C]

// A Row is a rule and its reading.
type Row[C Choice] struct {
	Rule
	Choice C
}

// Compile returns a table of some lists of rules.
func Compile[C Choice](parse func(Kind, string) (C, error), lists ...[]Rule) (*Table[C], error) {
	t := new(Table[C])
	for _, list := range lists {
		for _, rule := range list {
			choice, err := parse(rule.Kind, rule.Algorithm)
			if err != nil {
				return nil, fault.Argument("%s: %v", rule.Origin, err)
			}
			t[rule.Kind] = append(t[rule.Kind], Row[C]{rule, choice})
		}
	}
	return t, nil
}

// Find returns the first row that covers a call and fits it. A module's defaults come last, and leave no call out.
func (t *Table[C]) Find(q Query) *Row[C] {
	rows := t[q.Kind.Ruled()]
	for i := range rows {
		if r := &rows[i]; r.Covers(q) && r.Choice.Fits(q) {
			return r
		}
	}
	panic(fmt.Sprintf("coll: no rule covers %+v", q))
}

// Default returns a module's own rule for the calls up to some limits.
func Default(kind Kind, ranks, bytes int, algorithm string) Rule {
	return Rule{Kind: kind, Ranks: UpTo(ranks), Bytes: UpTo(bytes), Algorithm: algorithm, Origin: "default"}
}
