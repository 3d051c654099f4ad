// Package sm has the algorithms that use shared memory. [New] runs them among the ranks of one node.
//
// An algorithm is a pure function from a task and the node's layout to steps of a plan's loop. Each family has a file of
// its own, algorithms.go lists them, and defaults.go says which one serves which call. See builder.go for how they are
// written.
package sm

import (
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
)

// Component names the algorithms, and has the rules that choose among them by default.
var Component coll.Component = plan.NodeComponent(component{})

type component struct{ plan.Sealed }

func (component) NewBuilder(node plan.Node, loop *plan.Writer) plan.NodeBuilder {
	node.Crowding = max(1, node.Crowding)
	return &builder{node: node, Writer: loop}
}
