package hier

import (
	"slices"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/ranks"
)

// A builder is what a member of a communicator writes a plan across nodes with.
type builder struct {
	plan.Stages
	loop   *plan.Writer // which Inside uses too
	layout *ranks.Layout
	rules  *plan.Table[plan.LeaderComponent]

	plan.Task
	plan        *plan.Plan
	varies      bool // the call is a v-form
	node, index int  // this rank's place
}

// Blocks from this length on gain nothing from being gathered into longer messages.
const longBlock = 4 << 10

// An alltoall through leaders has a step for each rank, which beyond so many outweighs its data.
const mostHandedOut = 8 << 10

// One leader takes a step for each block of an alltoall on its node, so it does that for only so many.
const mostTransposed = 1 << 10

func (component) Limit(kind coll.Kind, l *ranks.Layout) int {
	even := l.Fewest == l.Most
	switch ruled := plan.Ruled(kind); {
	case kind == coll.Barrier, slices.Contains(pipelined, kind), even && (ruled == coll.Allgather || ruled == coll.ReduceScatter && l.InOrder):
		return plan.Unlimited
	case kind == coll.Gather, kind == coll.Scatter, kind == coll.Alltoall && even && l.Size <= mostHandedOut:
		return longBlock
	case ruled == coll.Allgather:
		return longBlock * l.Size
	case ruled == coll.ReduceScatter && l.InOrder:
		return longBlock * l.Most
	}
	return 0
}

func (b *builder) Build(kind coll.Kind, task *plan.Task) (leaders int) {
	b.Task, b.plan, b.varies = *task, b.loop.Plan, kind != plan.Ruled(kind)
	b.node, b.index = b.layout.Place(b.Rank)
	l, bytes := b.layout, task.Query(kind).Bytes
	if bytes >= (component{}).Limit(kind, l) || b.Ordered && !l.InOrder {
		return 0
	}
	switch plan.Ruled(kind) {
	case coll.Gather:
		return b.gather()
	case coll.Scatter:
		return b.scatter()
	case coll.Allgather:
		if bytes < longBlock*b.Size {
			return b.allgather()
		}
		return b.allgatherInGroups()
	case coll.ReduceScatter:
		if bytes < longBlock*l.Most {
			return b.reduceScatter()
		}
		return b.reduceScatterInGroups()
	case coll.Alltoall:
		if bytes*l.Most*l.Most < longBlock && l.Most*l.Size <= mostTransposed {
			return b.alltoall()
		}
		return b.alltoallInGroups()
	}
	return b.pipeline(kind)
}

func (b *builder) isUneven() bool { return b.layout.Fewest != b.layout.Most }

func (b *builder) neighbours() ranks.List { return b.layout.Nodes[b.node] }

// inside adds a task among this node's members.
func (b *builder) inside(kind coll.Kind, root int, src, dst plan.Vector) {
	b.Inside(kind, b.local(root, src, dst))
}

func (b *builder) local(root int, src, dst plan.Vector) *plan.Task {
	src.Count, dst.Count = b.neighbours().Len(), b.neighbours().Len()
	return &plan.Task{Rank: b.index, Size: src.Count, Root: root, Src: src, Dst: dst, Ordered: b.Ordered}
}

// between fills a schedule with a leader group's task.
func (b *builder) between(kind coll.Kind, s *plan.Schedule, src, dst plan.Vector, rankOn func(node int) int) {
	src.Count, dst.Count = len(b.layout.Nodes), len(b.layout.Nodes)
	task := plan.Task{Rank: b.node, Size: src.Count, Root: b.layout.Node(b.Root), Src: src, Dst: dst, Ordered: b.Ordered}
	b.Between(kind, &task, s, rankOn)
}

// leaderGroup returns the ranks that have the same index on all nodes.
func (b *builder) leaderGroup(index int) func(node int) int {
	return func(node int) int { return b.layout.Nodes[node].At(index) }
}

// cross has this rank use the network, if it is to, between the steps so far and further ones.
func (b *builder) cross(takesPart bool) {
	if lag := b.loop.Next(); takesPart {
		b.plan.Cross(lag, 1, 1)
	}
	b.loop.Next()
}

func (b *builder) vector(s plan.Span) plan.Vector { return plan.Vector{Span: s, Unit: b.Src.Unit} }

// reserveIf returns scratch, or on a rank that needs none only its length.
func (b *builder) reserveIf(needed bool, n int) plan.Span {
	if needed {
		return b.plan.Reserve(n)
	}
	return plan.Span{Area: plan.Scratch, N: n}
}
