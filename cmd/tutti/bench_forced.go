package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/rules"
)

// warnOfUnused names each forced algorithm that no cell ran. A call that it cannot make goes to the other rules.
func warnOfUnused(cmd *cobra.Command, report *bench.Report) {
	forced, _ := rules.Force(report.Settings["TUTTI_ALGORITHM"]) // the ranks have started with it
	byName := map[string][]coll.Rule{}
	for _, r := range forced {
		byName[plan.NameOf(r.Algorithm)] = append(byName[plan.NameOf(r.Algorithm)], r)
	}
	for _, r := range forced {
		if why := whyUnused(byName[plan.NameOf(r.Algorithm)], report.Results); why != "" {
			cmd.PrintErrf("tutti: warning: no cell used the algorithm %s: %s\n", plan.NameOf(r.Algorithm), why)
		}
		delete(byName, plan.NameOf(r.Algorithm))
	}
}

// whyUnused takes the rules for one algorithm. It returns "" if that ran, or if results cannot show it.
func whyUnused(forced []coll.Rule, results []bench.Result) string {
	if len(forced) == 0 || rules.MPI.Has(forced[0]) {
		return ""
	}
	var ran, collectives []string
	measured := false
	for _, result := range results {
		for part := range strings.SplitSeq(result.Algorithm, "+") { // as in leaders:2+ring:64K
			name, _, _ := strings.Cut(part, ":")
			ran = append(ran, name)
		}
		op, _ := result.Call()
		kind, err := rules.ParseKind(strings.TrimSuffix(strings.TrimPrefix(op, "i"), "_init"))
		measured = measured || err == nil && slices.ContainsFunc(forced, func(r coll.Rule) bool { return r.Kind == kind })
	}
	for _, r := range slices.Backward(forced) {
		collectives = append(collectives, r.Kind.String())
	}
	reached := func(layer *rules.Layer) bool {
		return slices.ContainsFunc(rules.Kinds(), func(kind coll.Kind) bool {
			return slices.ContainsFunc(layer.Algorithms(kind), func(name string) bool { return slices.Contains(ran, name) })
		})
	}
	switch inside := rules.Node.Has(forced[0]); {
	case slices.Contains(ran, plan.NameOf(forced[0].Algorithm)), inside && reached(rules.Leaders): // a result leaves out what leaders do in their nodes
		return ""
	case !measured:
		slices.Sort(collectives)
		return fmt.Sprintf("it applies only to %s; time one of those", strings.Join(slices.Compact(collectives), ", "))
	case inside && !reached(rules.Node):
		return "it runs inside a node; put several ranks on one"
	case !inside && !reached(rules.Network):
		return "it runs between nodes; add --hosts, or --nodes for pretend ones"
	}
	return "it cannot make these calls; tutti rules show --op says why"
}
