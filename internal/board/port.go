// Package board is the protocol by which the ranks of one node pass messages through the shared segment.
//
// A rank posts a message in its own ring of slots, stamped with the call and a number, and names its readers. Each rank
// also publishes how far it has read, from which the poster learns that a slot is free again. See board.go for the
// layout, message.go for the forms of a message, and progress.go for the order of it all.
package board

import (
	"github.com/tutti/tutti/internal/agree"
	"github.com/tutti/tutti/internal/kernel"
	"github.com/tutti/tutti/internal/node"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/topo"
	"github.com/tutti/tutti/mpool"
)

// A Port is one member's side of a board. Only Await waits. Any other method that reports false has done nothing that
// it would not do again: the caller looks at Err, and else tries once more later.
type Port struct {
	// The current call.
	sig         agree.Signature
	messages    int // numbers that it may use
	stagingSize int // that it needs, or 0 if it does with eager buffers
	awaited     awaited
	err         error
	lent        bool // peers read memory that this rank must have back before it returns
	holding     bool // its staging buffer is locked

	*Cursor
	postings []posting // what each of this rank's slots holds
	seen     []stamp   // how far each member is known to have read

	self, size   int
	group        *node.Group
	board        board
	history      *agree.History
	ack          *Ack   // this rank's,
	ring         []Slot // and its slots
	bells        *node.Bells
	stride       uint32
	eagerBuffers mpool.Offset[byte] // this rank's, or 0
	staging      *staging           // the one last used; another port may have taken it since

	space   *Space
	claims  int // on the board: one until Close, and one for each staging buffer owned; guarded by space.mu
	windows map[mpool.Extent][]byte
	stager  kernel.Stager
}

// A Cursor is the part of a port that C shares, beside its postings and what it has seen.
type Cursor struct {
	number      uint32 // of the current call, or the next
	nextEager   uint32
	eagerStamps [EagerBuffers]stamp
}

// NodeOf returns what algorithms need to know of a group. The port is nil if the group has no board.
func NodeOf(g *node.Group, p *Port) plan.Node {
	n := plan.Node{
		Domain:   func(member int) topo.Domain { return g.Domain(g.Members[member]) },
		Crowding: plan.DivideUp(g.Size, g.CPUs), SingleCopy: g.SingleCopy,
	}
	if p != nil {
		n.Depth = p.board.depth
	}
	return n
}

// Begin starts the call that the history has last had added, or a further part of it.
func (p *Port) Begin(pl *plan.Plan) {
	p.sig, p.messages, p.stagingSize = p.history.Signature, pl.Iterations*pl.Numbers, 0
	if !p.IsShort(pl) {
		p.stagingSize = max(leastStaging, 4*pl.Longest)
	}
	if p.windows != nil {
		p.trimWindows()
	}
}

// End finishes the call, once peers have given back what it has lent them.
func (p *Port) End() bool {
	if p.passTo(p.next()); p.lent && !p.areFree(p.stamp(0), p.messages, p.next()-1) {
		return false
	}
	if (p.number+1)%RenewEvery == 0 && !p.renew() {
		return false
	}
	p.number++
	p.lent = false
	p.unlockStaging()
	return p.IsWhole()
}

// IsWhole reports whether all that this rank has read was good: a member that fails takes back its memory at once, but
// it says so first. On arm64 the store-release in passTo, followed by this load-acquire, keeps those reads above it.
func (p *Port) IsWhole() bool { return !p.group.Failed() || p.holds(p.group.Check(nil)) }

// SingleCopy reports whether members can read each other's private memory.
func (p *Port) SingleCopy() bool { return p.group.SingleCopy }

// Err returns the reason, if there is one, why the call cannot go on.
func (p *Port) Err() error { return p.err }

// holds notes an error, and reports whether there is none.
func (p *Port) holds(err error) bool {
	p.err = err
	return err == nil
}

// Abandon takes back the memory of a call that has failed. The group must have been told.
func (p *Port) Abandon() {
	p.unlockStaging()
	p.space.disown(p)
}

// Close lets go of the board, except that a staging buffer with unread messages keeps its claim until it is next needed.
func (p *Port) Close() {
	if p.closeWindows(); p.group.Failed() {
		p.space.disown(p) // a dead peer would never let go
	}
	p.ack.closed.Store(true)
	p.space.live.Add(-1)
	p.space.mu.Lock()
	defer p.space.mu.Unlock()
	p.unclaim()
}

func (p *Port) unclaim() {
	if p.claims--; p.claims == 0 && p.board.header.open.Add(-1) == 0 {
		p.space.Free(p.board.Board, p.size)
	}
}
