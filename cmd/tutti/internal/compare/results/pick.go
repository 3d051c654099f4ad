package results

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti/tutti/bench"
)

// PickSetups keeps the results of the set-ups that match one of a shell's patterns. No pattern keeps all.
func PickSetups(report *bench.Report, patterns ...string) error {
	return pick(report, "set-up", func(r bench.Result) []string { return []string{r.Setup} }, patterns)
}

// PickOps is like [PickSetups]. It knows an operation as a table shows it, and as it was asked for.
func PickOps(report *bench.Report, patterns ...string) error {
	return pick(report, "operation", func(r bench.Result) []string {
		op, groups := r.Call()
		if op == "stream" && r.Ranks == 2*groups {
			return []string{r.Op, op, "pairs"}
		}
		return []string{r.Op, op}
	}, patterns)
}

func pick(report *bench.Report, what string, names func(bench.Result) []string, patterns []string) error {
	if len(patterns) == 0 {
		return nil
	}
	flat := strings.NewReplacer("/", "\n").Replace // so that * matches it
	matches := func(pattern string, r bench.Result) bool {
		return slices.ContainsFunc(names(r), func(name string) bool {
			matched, _ := filepath.Match(flat(pattern), flat(name)) // a bad pattern matches nothing
			return matched || name == pattern
		})
	}
	for _, pattern := range patterns {
		if !slices.ContainsFunc(report.Results, func(r bench.Result) bool { return matches(pattern, r) }) {
			var known []string
			for _, group := range GroupBy(report.Results, func(r bench.Result) string { return names(r)[0] }) {
				known = append(known, names(group[0])[0])
			}
			return fmt.Errorf("there is no %s %.80s; choose from %s", what, pattern, Printable(some(known)))
		}
	}
	report.Results = slices.DeleteFunc(report.Results, func(r bench.Result) bool {
		return !slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, r) })
	})
	return nil
}

// Setups returns the names of a report's set-ups, in the order of their first results.
func Setups(report *bench.Report) (names []string) {
	for _, group := range GroupBy(report.Results, func(r bench.Result) string { return r.Setup }) {
		names = append(names, group[0].Setup)
	}
	return names
}

// GroupBy collects the results that have the same key, in the order in which the keys first appear.
func GroupBy[K comparable](results []bench.Result, key func(bench.Result) K) (groups [][]bench.Result) {
	places := map[K]int{}
	for _, r := range results {
		i, seen := places[key(r)]
		if !seen {
			i, places[key(r)], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], r)
	}
	return groups
}
