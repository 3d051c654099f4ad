package board

import (
	"github.com/tutti/tutti/internal/coll/plan"
	"github.com/tutti/tutti/internal/mpool"
)

// A rank's first boards end in pockets, for the messages of short calls. Unlike a lane they need no lock, and are few
// enough to stay in the caches and the TLB.
const (
	PocketSize = 4 << 10
	Pockets    = 8 // for each member
	// A Go program's later boards go without, so that thousands fit.
	pocketedBoards = 3
)

// pocketsOf returns the place of a member's.
func (b Board) pocketsOf(member, members int) mpool.Offset[byte] {
	return mpool.After[byte](b.place, b.slots(members)-(members-member)*b.pocketed)
}

// IsShort reports whether the current call's plan needs no lane, and lends nothing.
func (p *Port) IsShort(pl *plan.Plan) bool {
	runsAhead := p.group.Policy.Crowded && p.ledger.OneWay() // of its readers, by more calls than there are pockets
	return pl.Longest <= InlineSize || p.pockets != 0 && pl.Longest <= PocketSize && pl.Posts <= Pockets && !runsAhead
}

// pocket points a slot at the next pocket and returns n of its bytes, or nil if peers still read it.
func (p *Port) pocket(slot *Slot, at stamp, n int) []byte {
	last := &p.pocketed[p.nextPocket]
	if m := &p.postings[p.index(*last)]; m.stamp == *last && !p.isFree(m) {
		return nil
	}
	place := p.pockets + mpool.Offset[byte](p.nextPocket*PocketSize)
	*payload[mpool.Offset[byte]](slot), *last, p.nextPocket = place, at, (p.nextPocket+1)%Pockets
	return place.Slice(p.group.Segment, n)
}
