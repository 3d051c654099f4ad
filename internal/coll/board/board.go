package board

import (
	"sync/atomic"

	"github.com/tutti/tutti/internal/coll"
	"github.com/tutti/tutti/internal/mpool"
)

// A Board is the place of a communicator's shared state: a header, a seat for each member, and a ring of slots for
// each member. It holds no pointers, so it can be sent to other ranks.
type Board struct {
	place    mpool.Offset[Slot] // everything is a whole number of slots long
	depth    int                // slots in a ring, a power of two
	pocketed int                // the length of a member's pockets, in slots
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

// A Seat is written only by its member.
type Seat struct {
	passed atomic.Uint64 // the member will take no more messages with a stamp before this one
	closed atomic.Bool
	_      [116]byte
}

// A Slot is one cache line, written only by the owner of its ring.
type Slot struct {
	payload [InlineSize]byte // the data or, by its form, where to find it
	sig     coll.Signature
	stamp   atomic.Uint64 // its store publishes the rest
}

// InlineSize is the longest message that fits in a slot.
const InlineSize = 40

func (s *Slot) form() Form { return Form(s.sig.What) }

func (b Board) slots(members int) int {
	const headerSlots, seatSlots = 2, 2
	return headerSlots + members*(seatSlots+b.depth+b.pocketed)
}

// board is a Board in this process's mapping.
type board struct {
	Board
	header *header
	seats  []Seat
	rings  []Slot
}

func (b Board) in(segment *mpool.Segment, members int) board {
	head := mpool.Offset[header](b.place)
	seats := mpool.After[Seat](head, 1)
	rings := mpool.After[Slot](seats, members)
	return board{b, head.In(segment), seats.Slice(segment, members), rings.Slice(segment, members*b.depth)}
}

// Found allocates a board for so many members. One of them calls it, and then all call Join.
func (s *Space) Found(members int) (b Board, err error) {
	if members == 1 {
		return b, nil
	}
	b.depth = shallowRing
	if s.live.Load() < deepBoards {
		if b.depth = deepRing; s.cfg.Hosted || s.live.Load() < pocketedBoards {
			b.pocketed = Pockets * PocketSize / slotSize
		}
	}
	if b.place, err = mpool.Alloc[Slot](s.pool, b.slots(members)); err != nil {
		return Board{}, err
	}
	b.in(s.node.Segment, members).header.open.Store(int64(members))
	return b, nil
}

// Dissolve frees a board that no member holds.
func (s *Space) Dissolve(b Board, members int) {
	if b.place != 0 {
		mpool.Free(s.pool, b.place, b.slots(members))
	}
}
