// Package hier has the algorithms for calls across nodes. They use coll/sm inside each node and coll/tuned between nodes.
//
// A few ranks of each node are its leaders. The ith leaders of all nodes form a leader group, which crosses the network.
// A short call has one leader on each node. A long one has several, so that they copy, reduce and send at once.
//
// The package has no module of its own: its algorithms run under package tutti and under an MPI.
package hier

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/ranks"
)

// Component has one algorithm for rules to name, "leaders". Its parameter is the most leaders that a node has.
var Component coll.Component = plan.LeaderComponent(component{})

type component struct{ plan.Sealed }

func (component) NewBuilder(stages plan.Stages, loop *plan.Writer, layout *ranks.Layout, rules *plan.Table[plan.LeaderComponent]) plan.LeaderBuilder {
	return &builder{Stages: stages, loop: loop, layout: layout, rules: rules}
}

var pipelined = []coll.Kind{coll.Bcast, coll.Reduce, coll.Allreduce}

func (component) Algorithms(kind coll.Kind) []string {
	if slices.Contains(pipelined, kind) {
		return []string{plan.LeadersName}
	}
	return nil
}

func (component) Defaults() (rules []coll.Rule) {
	const (
		leastPerLeader = 64 << 10 // a shorter share does not pay for its messages
		mostLeaders    = 8        // enough to fill any link
	)
	for _, kind := range pipelined {
		for leaders := 1; leaders < mostLeaders; leaders *= 2 {
			rules = append(rules, plan.Default(kind, plan.Unlimited, 2*leaders*leastPerLeader-1, plan.WithLeaders(leaders)))
		}
		rules = append(rules, plan.Default(kind, plan.Unlimited, plan.Unlimited, plan.WithLeaders(mostLeaders)))
	}
	return rules
}

// A width is a number of leaders, as a [plan.Choice].
type width int

func (width) Fits(plan.Query) bool { return true }

func (component) Parse(_ coll.Kind, text string) (plan.Choice, error) {
	const most = 256
	n, err := strconv.Atoi(strings.TrimPrefix(text, plan.LeadersName+":"))
	if err != nil || n < 1 || n > most {
		return nil, fmt.Errorf("%q: after a colon, %s takes the ranks of a node that use the network, from 1 to %d", text, plan.LeadersName, most)
	}
	return width(n), nil
}
