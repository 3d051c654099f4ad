package plan

import (
	"fmt"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/internal/topo"
)

// The packages coll/sm, coll/tuned and coll/hier export their algorithms as a coll.Component, which says little.
// These interfaces are what else each one does. They stay here so that they are free to change.

// A Component is a family of algorithms that rules can name.
type Component interface {
	coll.Component
	// Parse reads "name" or "name:parameter".
	Parse(kind coll.Kind, algorithm string) (Choice, error)
}

// Sealed lets a type that embeds it be a coll.Component.
type Sealed struct{ coll.Component }

// A Choice is an algorithm with a value for its parameter. Only its own component knows more of it.
type Choice interface {
	// Fits reports whether the algorithm can make a call.
	Fits(Query) bool
}

// A NodeComponent is coll/sm.
type NodeComponent interface {
	Component
	NewBuilder(Node, *Writer) NodeBuilder
}

// A Node is the members that a communicator has on one node.
type Node struct {
	Size, Self int
	Domain     func(member int) topo.Domain
	SingleCopy bool // members can read each other's private memory
	Crowding   int  // how many ranks take turns on a CPU; 0 counts as 1
	Depth      int  // how many messages a member can have posted that are still unread
}

// A NodeBuilder writes one member's steps through shared memory.
type NodeBuilder interface {
	// Build adds the steps of a task among two members or more, which the choice must fit. If fixed, a reduction
	// folds its operands one by one in the order of the ranks, whatever that costs.
	Build(_ coll.Kind, _ *Task, _ Choice, fixed bool)
	// Exchange adds the steps of a Neighbor call, among any number of members.
	Exchange(*Task, *Graph)
	// Relay returns one that is good until the next call. Held is where this rank has its slice if it is a leader,
	// given as the place that the whole window would have.
	Relay(_ *Task, leaders int, held Piece) Relay
}

// A Relay is a node's part in a call across nodes. It brings each window of the data to some leaders, which have a
// slice of it each, or from them.
type Relay interface {
	Reduce()   // brings the leaders the reduction of the members' inputs
	FromRoot() // brings the leaders the root's data
	ToRoot()   // brings the root the leaders' data
	ToAll()    // brings all members the leaders' data
}

// A NetworkComponent is coll/tuned.
type NetworkComponent interface {
	Component
	NewBuilder() NetworkBuilder
	// Fixed returns the algorithm of a reduction whose bits depend on nothing but the inputs and their ranks.
	Fixed(coll.Kind) Choice
}

// FixedName is the name of the algorithm that Fixed returns.
const FixedName = "fixed"

// A NetworkBuilder writes one rank's schedules of messages.
type NetworkBuilder interface {
	// Build fills one of a plan's schedules with a task of two ranks or more, which the choice must fit. The plan
	// must have reserved all its other scratch.
	Build(*Plan, *Schedule, *Task, Choice)
}

// A LeaderComponent is coll/hier.
type LeaderComponent interface {
	Component
	NewBuilder(Stages, *Writer, *ranks.Layout, *Table[LeaderComponent]) LeaderBuilder
	// Limit returns the length, as in a Query, from which a collective's data gains nothing from a stop on its way.
	Limit(coll.Kind, *ranks.Layout) int
}

// A LeaderBuilder writes one member's plans across nodes.
type LeaderBuilder interface {
	// Build returns how many leaders each node has in the plan that it has written. It returns 0, and writes
	// nothing, for a call that reaches the component's Limit, or whose operands leaders cannot keep in order.
	Build(coll.Kind, *Task) (leaders int)
}

// Stages plan the parts of a call across nodes.
type Stages interface {
	// Inside adds the steps of a task among this node's members.
	Inside(coll.Kind, *Task)
	// Relay is the NodeBuilder's.
	Relay(_ *Task, leaders int, held Piece) Relay
	// Between fills a schedule with a task that has one rank on each node. It comes after all else has reserved its scratch.
	Between(_ coll.Kind, _ *Task, _ *Schedule, rankOn func(node int) int)
}

// LeadersName is that of coll/hier's one algorithm, whose parameter is the most leaders that a node has.
const LeadersName = "leaders"

// WithLeaders returns that algorithm with its parameter.
func WithLeaders(count int) string { return fmt.Sprint(LeadersName, ":", count) }

// Leader returns the ith of so many leaders among a node's members.
func Leader(i, leaders, members int) int { return i * members / leaders }

// Edge returns where the ith of so many slices of a window starts.
func Edge(i, of, window, unit int) int {
	if i == of {
		return window
	}
	if window >= 64*unit*of {
		unit *= max(1, 64/unit) // whole cache lines
	}
	return window / unit * i / of * unit
}
