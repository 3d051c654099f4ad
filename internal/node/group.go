package node

import (
	"cmp"
	"sync/atomic"

	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/wait"
	"github.com/tutti/tutti/mpool"
)

// GroupState is the shared state of a Group. A notice for each member follows it, and then a bit, which that member sets as
// it closes.
type GroupState struct {
	failure report
	open    atomic.Int64 // members that have yet to close; the last frees the state
}

const stateWords = 4

func stateSize(members int) int { return stateWords + members*seqlockWords + (members+63)/64 }

// A Group is the members that one communicator has on this node. They fail together.
type Group struct {
	*Node
	Policy  wait.Policy // starts as the node's
	Members []int       // their ranks on the node
	Self    int         // this rank's index in Members

	place   mpool.Offset[GroupState]
	state   *GroupState
	notices []seqlock
	closed  []atomic.Uint64
	alone   atomic.Pointer[error] // the failure of a group of one
}

// Allocate makes a group's shared state. One member calls it, and then all pass the result to Join.
// A group of one needs none.
func (n *Node) Allocate(members int) (mpool.Offset[GroupState], error) {
	if members == 1 {
		return 0, nil
	}
	words, err := mpool.Alloc[uint64](n.pool, stateSize(members))
	if err != nil {
		return 0, err
	}
	place := mpool.Offset[GroupState](words)
	place.In(n.Segment).open.Store(int64(members))
	return place, nil
}

// Free gives back what Allocate returned, when no member holds it.
func (n *Node) Free(place mpool.Offset[GroupState], members int) {
	if place != 0 {
		place.In(n.Segment).failure.free(n)
		mpool.Free(n.pool, mpool.Offset[uint64](place), stateSize(members))
	}
}

// Join returns this rank's view of a group.
func (n *Node) Join(place mpool.Offset[GroupState], members []int, self int) *Group {
	g := &Group{Node: n, Policy: n.Policy, Members: members, Self: self, place: place}
	if place == 0 {
		g.state = new(GroupState)
	} else {
		g.state = place.In(n.Segment)
		notices := mpool.After[seqlock](place, 1)
		g.notices = notices.Slice(n.Segment, len(members))
		g.closed = mpool.After[atomic.Uint64](notices, len(members)).Slice(n.Segment, (len(members)+63)/64)
	}
	return g
}

// JobRank returns a member's rank in the job.
func (g *Group) JobRank(member int) int { return g.Ranks[g.Members[member]] }

// Close tells the other members that this one will make no more calls.
func (g *Group) Close() {
	if g.place == 0 {
		return
	}
	g.closed[g.Self/64].Or(1 << (g.Self % 64))
	if g.state.open.Add(-1) == 0 {
		g.Free(g.place, len(g.Members))
	}
}

// Fail breaks the group for all its members.
func (g *Group) Fail(err error) {
	if g.place == 0 {
		g.alone.CompareAndSwap(nil, new(err))
		g.state.failure.word.Store(1)
		return
	}
	g.state.failure.file(g.Node, err)
	for _, rank := range g.Members {
		g.Bells(rank).Posted.Ring()
		g.Bells(rank).Passed.Ring()
		g.Mail(rank).Ring()
	}
}

// Failed reports, at the cost of a load, whether any member has called Fail.
func (g *Group) Failed() bool { return g.state.failure.filed() }

// FailureWord returns the word that Failed loads.
func (g *Group) FailureWord() *atomic.Uint64 { return &g.state.failure.word }

// Check is the slow path's look at the group. It returns the error that broke it, if any; or else an error
// for a member that is gone although needed says that this rank depends on it.
func (g *Group) Check(needed func(member int) bool) error {
	if err := g.reported(); err != nil {
		return err
	}
	g.checkLives()
	if g.header.departed.Load() == 0 && g.state.open.Load() == int64(len(g.Members)) || g.place == 0 {
		return nil
	}
	// A death is the likelier cause when there are both, since others close on hearing of it.
	var closed error
	for member, rank := range g.Members {
		if member == g.Self || !g.Gone(member) || !needed(member) {
			continue
		}
		if g.Dead(member) {
			return g.Died(rank)
		}
		if closed == nil {
			closed = g.Blame(rank, fault.ErrLost, "closed the communicator while others wait for it")
		}
	}
	return cmp.Or(g.reported(), closed) // a member that fails files its reason, and then closes
}

// reported returns the failure that some rank has filed for the job or the group, if any.
func (g *Group) reported() error {
	switch {
	case g.header.aborted.filed():
		return g.Aborted()
	case g.alone.Load() != nil:
		return *g.alone.Load()
	case g.Failed():
		return g.state.failure.read(g.Node)
	}
	return nil
}

// Gone reports whether another member is known to have closed the group or ended.
func (g *Group) Gone(member int) bool {
	return g.hasClosed(member) || g.entries[g.Members[member]].state.Load() != present
}

// Departed is Gone, after a look for the dead.
func (g *Group) Departed(member int) bool {
	g.checkLives()
	return g.Gone(member)
}

// Dead reports whether another member is known to have ended without closing the group.
func (g *Group) Dead(member int) bool {
	return !g.hasClosed(member) && g.entries[g.Members[member]].state.Load() == dead
}

func (g *Group) hasClosed(member int) bool { return g.closed[member/64].Load()>>(member%64)&1 != 0 }

// PublishNotice leaves some words where the other members can read them.
func (g *Group) PublishNotice(words Words) {
	if g.place != 0 {
		g.notices[g.Self].write(words)
	}
}

// NoticeOf returns what another member has last published, if anything.
func (g *Group) NoticeOf(member int) (Words, bool) { return g.notices[member].read() }

// Died returns the error for a rank whose process has ended.
func (n *Node) Died(rank int) error {
	return n.Blame(rank, fault.ErrLost, "died, or exited without Close")
}
