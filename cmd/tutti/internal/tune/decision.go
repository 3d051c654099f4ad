package tune

import (
	"cmp"
	"slices"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/rules"
)

// A decision is the algorithm chosen at one point.
type decision struct {
	rules.Stop
	ranks         coll.Range // for which it holds
	predicted     bool
	incumbent     string
	winner        string  // empty if the incumbent stays
	before, after float64 // their microseconds, if there is a winner
}

func (d decision) best() string { return cmp.Or(d.winner, d.incumbent) }

// compareSeries orders decisions by all but their sizes.
func compareSeries(d, e decision) int {
	return cmp.Or(cmp.Compare(d.Kind, e.Kind), cmp.Compare(d.Layer.Name, e.Layer.Name), cmp.Compare(d.Ranks, e.Ranks))
}

func inOrder(decisions []decision) []decision {
	return slices.SortedFunc(slices.Values(decisions), func(d, e decision) int { return cmp.Or(compareSeries(d, e), d.Bytes-e.Bytes) })
}

// adjoins reports whether a later decision is near enough for the two to share the sizes between them.
func (d decision) adjoins(e decision) bool { return compareSeries(d, e) == 0 && e.Bytes <= 8*d.Bytes }

// reach returns the sizes that one of some sorted decisions speaks for: halfway to its neighbours, and a factor of two
// where it has none. Beyond the shortest and the longest calls there is nothing new to expect.
func reach(sorted []decision, i int) coll.Range {
	const long = 2 << 20
	halfway := func(low, high decision) int { return min((low.Bytes+high.Bytes)/2, 2*low.Bytes) }
	d := sorted[i]
	r := coll.Range{From: d.Bytes / 2, To: 2 * d.Bytes}
	if i > 0 && sorted[i-1].adjoins(d) {
		r.From = halfway(sorted[i-1], d)
	} else if rules.Size(d.Query) <= leastSize {
		r.From = 0
	}
	switch isLast := i+1 == len(sorted) || compareSeries(d, sorted[i+1]) != 0; {
	case isLast && (d.Bytes >= long || d.Kind == coll.Barrier):
		r.To = plan.Unlimited
	case !isLast && d.adjoins(sorted[i+1]):
		r.To = halfway(d, sorted[i+1])
	}
	return r
}

// draft returns the rules for some decisions, ahead of the old ones. All that was predicted comes after the rest.
func draft(decisions []decision, old []coll.Rule) []coll.Rule {
	var fresh []coll.Rule
	sorted := inOrder(decisions)
	for i, d := range sorted {
		if d.winner == "" {
			continue
		}
		r := coll.Rule{Kind: d.Kind, Ranks: d.ranks, Bytes: reach(sorted, i), Algorithm: d.winner, Predicted: d.predicted}
		if i > 0 && sorted[i-1].adjoins(d) && sorted[i-1].winner == d.winner && sorted[i-1].ranks == d.ranks {
			fresh[len(fresh)-1].Bytes.To = r.Bytes.To
		} else {
			fresh = append(fresh, r)
		}
	}
	fresh = joinRanks(fresh)
	var measured, predicted []coll.Rule
	for _, r := range append(fresh, withoutShadowed(fresh, old)...) {
		if r.Predicted {
			predicted = append(predicted, r)
		} else {
			measured = append(measured, r)
		}
	}
	return append(measured, predicted...)
}

// joinRanks makes one rule of those that differ only in ranks, where one's end is next to the other's start.
func joinRanks(list []coll.Rule) (joined []coll.Rule) {
	for _, r := range list {
		i := slices.IndexFunc(joined, func(earlier coll.Rule) bool {
			continues := earlier.Ranks.To+1 == r.Ranks.From
			earlier.Ranks = r.Ranks
			return continues && earlier == r
		})
		if i < 0 {
			joined = append(joined, r)
		} else {
			joined[i].Ranks.To = r.Ranks.To
		}
	}
	return joined
}

// withoutShadowed returns the rules of a list that none of those in front covers whole.
func withoutShadowed(front, list []coll.Rule) []coll.Rule {
	covers := func(outer, inner coll.Range) bool { return outer.Has(inner.From) && outer.Has(inner.To) }
	return slices.DeleteFunc(slices.Clone(list), func(r coll.Rule) bool {
		return slices.ContainsFunc(front, func(f coll.Rule) bool {
			return f.Kind == r.Kind && covers(f.Ranks, r.Ranks) && covers(f.Bytes, r.Bytes) && (r.Predicted || !f.Predicted) &&
				slices.ContainsFunc(rules.Layers, func(l *rules.Layer) bool { return l.Has(f) && l.Has(r) })
		})
	})
}
