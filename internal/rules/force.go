package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/plan"
)

const forcedOrigin = "TUTTI_ALGORITHM"

// Force returns rules that prefer the algorithms in a list such as "ring" or "allreduce=ring, bcast=knomial:4".
// A bare name is for every collective that has such an algorithm, and a later entry overrides an earlier one.
func Force(list string) (rules []coll.Rule, err error) {
	for entry := range strings.SplitSeq(list, ",") {
		if strings.TrimSpace(entry) == "" {
			continue
		}
		kinds := Kinds()
		if collective, text, named := strings.Cut(entry, "="); named {
			kind, err := ParseKind(collective)
			if err != nil {
				return nil, fault.Argument("%s: %v", forcedOrigin, err)
			}
			kinds, entry = []coll.Kind{kind}, text
		}
		more, err := force(kinds, canonicalAlgorithm(entry))
		if err != nil {
			return nil, err
		}
		rules = append(more, rules...)
	}
	return rules, nil
}

// InForce returns the rules of a list as [Force] reads it, and behind them those of a file. Either may be empty.
func InForce(list, path string) (*Book, error) {
	forced, err := Force(list)
	var filed []coll.Rule
	if path != "" && err == nil {
		filed, err = Load(path)
	}
	if err != nil {
		return nil, err
	}
	return New(append(forced, filed...))
}

// force gives the parameter to those of the collectives' algorithms that take it. One of them must.
func force(kinds []coll.Kind, algorithm string) (rules []coll.Rule, refusal error) {
	taken := false
	for _, kind := range kinds {
		r := plan.Default(kind, plan.Unlimited, plan.Unlimited, algorithm)
		if r.Origin = forcedOrigin; !slices.Contains(Algorithms(kind), plan.NameOf(r.Algorithm)) {
			continue
		}
		if _, err := New([]coll.Rule{r}); err == nil {
			taken = true
		} else {
			r.Algorithm, refusal = plan.NameOf(r.Algorithm), cmp.Or(refusal, err)
		}
		rules = append(rules, r)
	}
	if taken {
		return rules, nil
	}
	return nil, cmp.Or(refusal, fault.Argument("%s: %q names no algorithm; choose from %s", forcedOrigin, algorithm, strings.Join(Algorithms(kinds...), ", ")))
}
