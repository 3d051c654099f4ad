// Package hier joins plans across nodes: steps through shared memory inside each, and a schedule between them.
//
// A few ranks of each node are its leaders, and the ith leaders of all nodes form a lane, which crosses the network.
// A short call has one lane. A long one has several, so that several ranks of a node copy, reduce and send at once.
package hier

import (
	"github.com/tutti/tutti/internal/coll"
	"github.com/tutti/tutti/internal/coll/plan"
	"github.com/tutti/tutti/internal/coll/sm"
	"github.com/tutti/tutti/internal/ranks"
)

// Parts plan the stages of a call.
type Parts interface {
	// Inside adds the steps of a task among this node's members.
	Inside(coll.Kind, *plan.Task)
	// Between fills a schedule with a task that has one rank on each node. It comes after all else has reserved its scratch.
	Between(_ coll.Kind, _ *plan.Task, _ *plan.Schedule, rankOn func(node int) int)
}

// A Builder is what a member of a communicator writes a plan across nodes with.
type Builder struct {
	Parts
	Layout *ranks.Layout
	Rules  *Rules
	Local  *sm.Builder // which Inside uses too

	plan.Task
	plan        *plan.Plan
	varies      bool // the call is a v-form
	node, index int  // this rank's place
}

// Blocks from this length on gain nothing from being gathered into longer messages.
const longBlock = 4 << 10

// An alltoall through the lanes has a step for each rank, which beyond so many outweighs its data.
const mostHandedOut = 8 << 10

// Build returns the number of lanes in the plan that it has made. It returns 0, and makes none, for a call in which
// data gains nothing from a stop on its way.
func (b *Builder) Build(p *plan.Plan, kind coll.Kind, task *plan.Task) (lanes int) {
	b.Task, b.plan, b.varies = *task, p, kind != kind.Ruled()
	b.node, b.index = b.Layout.Place(b.Rank)
	l, bytes := b.Layout, task.Query(kind).Bytes
	even := !b.isUneven()
	switch kind.Ruled() {
	case coll.Barrier, coll.Bcast, coll.Reduce, coll.Allreduce:
		if l.InOrder || !b.Ordered {
			return b.pipeline(kind)
		}
	case coll.Gather:
		if bytes < longBlock {
			return b.gather()
		}
	case coll.Scatter:
		if bytes < longBlock {
			return b.scatter()
		}
	case coll.Allgather:
		if bytes < longBlock*b.Size {
			return b.allgather()
		} else if even {
			return b.allgatherInLanes()
		}
	case coll.ReduceScatter:
		if l.InOrder && bytes < longBlock*l.Most {
			return b.reduceScatter()
		} else if l.InOrder && even {
			return b.reduceScatterInLanes()
		}
	case coll.Alltoall:
		if even && bytes < longBlock && b.Size <= mostHandedOut {
			return b.alltoall()
		}
	}
	return 0
}

func (b *Builder) isUneven() bool { return b.Layout.Fewest != b.Layout.Most }

func (b *Builder) neighbours() ranks.List { return b.Layout.Nodes[b.node] }

// inside adds a task among this node's members.
func (b *Builder) inside(kind coll.Kind, root int, src, dst plan.Vector) {
	b.Inside(kind, b.local(root, src, dst))
}

func (b *Builder) local(root int, src, dst plan.Vector) *plan.Task {
	src.Count, dst.Count = b.neighbours().Len(), b.neighbours().Len()
	return &plan.Task{Rank: b.index, Size: src.Count, Root: root, Src: src, Dst: dst, Ordered: b.Ordered}
}

// between fills a schedule with a lane's task.
func (b *Builder) between(kind coll.Kind, s *plan.Schedule, src, dst plan.Vector, rankOn func(node int) int) {
	src.Count, dst.Count = len(b.Layout.Nodes), len(b.Layout.Nodes)
	task := plan.Task{Rank: b.node, Size: src.Count, Root: b.Layout.Node(b.Root), Src: src, Dst: dst, Ordered: b.Ordered}
	b.Between(kind, &task, s, rankOn)
}

// lane returns the ranks that have the same index on all nodes.
func (b *Builder) lane(index int) func(node int) int {
	return func(node int) int { return b.Layout.Nodes[node].At(index) }
}

// cross has this rank use the network, if it is to, between the steps so far and further ones.
func (b *Builder) cross(takesPart bool) {
	if lag := b.Local.Next(); takesPart {
		b.plan.Cross(lag, 1, 1)
	}
	b.Local.Next()
}

func (b *Builder) vector(s plan.Span) plan.Vector { return plan.Vector{Span: s, Unit: b.Src.Unit} }

// reserveIf returns scratch, or on a rank that needs none only its length.
func (b *Builder) reserveIf(needed bool, n int) plan.Span {
	if needed {
		return b.plan.Reserve(n)
	}
	return plan.Span{Area: plan.Scratch, N: n}
}
