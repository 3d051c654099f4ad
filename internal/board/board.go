package board

import (
	"sync/atomic"

	"github.com/tutti/tutti/internal/agree"
	"github.com/tutti/tutti/mpool"
)

// A Board is the place of a communicator's shared state: a header, an ack for each member, and a ring of slots for
// each member. It holds no pointers, so it can be sent to other ranks.
type Board struct {
	place      mpool.Offset[Slot] // everything is a whole number of slots long
	depth      int                // slots in a ring, a power of two
	eagerSlots int                // the length of a member's eager buffers, in slots
}

// A deep ring lets a rank run many calls ahead of the others, which saves a switch of process for each few calls
// when ranks outnumber CPUs. Only a rank's first communicators get one, so that thousands fit.
const (
	deepRing    = 128
	shallowRing = 4
	deepBoards  = 8
)

type header struct {
	open atomic.Int64 // members that still need the board; the last frees it
	_    [120]byte
}

// An Ack is written only by its member.
type Ack struct {
	passed atomic.Uint64 // the member will take no more messages with a stamp before this one
	closed atomic.Bool
	_      [116]byte
}

// A Slot is one cache line, written only by the owner of its ring.
type Slot struct {
	payload [InlineSize]byte // the data or, by its form, where to find it
	sig     agree.Signature
	stamp   atomic.Uint64 // its store publishes the rest
}

// InlineSize is the longest message that fits in a slot.
const InlineSize = 40

func (s *Slot) form() Form { return Form(s.sig.What) }

func (b Board) slots(members int) int {
	const headerSlots, ackSlots = 2, 2
	return headerSlots + members*(ackSlots+b.depth+b.eagerSlots)
}

// board is a Board in this process's mapping.
type board struct {
	Board
	header *header
	acks   []Ack
	rings  []Slot
}

func (b Board) in(segment *mpool.Segment, members int) board {
	head := mpool.Offset[header](b.place)
	acks := mpool.After[Ack](head, 1)
	rings := mpool.After[Slot](acks, members)
	return board{b, head.In(segment), acks.Slice(segment, members), rings.Slice(segment, members*b.depth)}
}

// Allocate makes a board for so many members. One of them calls it, and then all call Join.
func (s *Space) Allocate(members int) (b Board, err error) {
	if members == 1 {
		return b, nil
	}
	b.depth = shallowRing
	if s.live.Load() < deepBoards {
		if b.depth = deepRing; s.cfg.Hosted || s.live.Load() < eagerBoards {
			b.eagerSlots = EagerBuffers * EagerSize / slotSize
		}
	}
	if b.place, err = mpool.Alloc[Slot](s.pool, b.slots(members)); err != nil {
		return Board{}, err
	}
	b.in(s.node.Segment, members).header.open.Store(int64(members))
	return b, nil
}

// Free gives back a board that no member holds.
func (s *Space) Free(b Board, members int) {
	if b.place != 0 {
		mpool.Free(s.pool, b.place, b.slots(members))
	}
}
