// Package tuned has the algorithms that use point-to-point messages. [New] runs them over a transport of your own.
//
// An algorithm is a pure function from a task to a schedule of sends, receives, reductions and copies. Each has a file
// of its own, algorithms.go lists them, and defaults.go says which one serves which call. See builder.go for how they
// are written.
//
// The costs in those files are those of the slowest rank, with p ranks and n bytes: α is the time of a message, β that
// of a byte on a link, and γ that of reducing a byte. Logarithms are to base 2 unless they name another, and are rounded up.
package tuned

import (
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
)

// Component names the algorithms, and has the rules that choose among them by default.
var Component coll.Component = plan.NetworkComponent(component{})

type component struct{ plan.Sealed }

func (component) NewBuilder() plan.NetworkBuilder { return new(builder) }
