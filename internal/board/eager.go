package board

import (
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/mpool"
)

// A rank's first boards end in eager buffers, for the messages of short calls. Unlike a staging buffer they need no lock, and are few
// enough to stay in the caches and the TLB.
const (
	EagerSize    = 4 << 10
	EagerBuffers = 8 // for each member
	// A Go program's later boards go without, so that thousands fit.
	eagerBoards = 3
)

// eagerBuffersOf returns the place of a member's.
func (b Board) eagerBuffersOf(member, members int) mpool.Offset[byte] {
	return mpool.After[byte](b.place, b.slots(members)-(members-member)*b.eagerSlots)
}

// IsShort reports whether the current call's plan needs no staging buffer, and lends nothing.
func (p *Port) IsShort(pl *plan.Plan) bool {
	runsAhead := p.group.Policy.Crowded && p.history.OneWay() // of its readers, by more calls than there are eager buffers
	return pl.Longest <= InlineSize || p.fitsEagerBuffers(pl) && !runsAhead
}

func (p *Port) fitsEagerBuffers(pl *plan.Plan) bool {
	return p.eagerBuffers != 0 && pl.Longest <= EagerSize && pl.Posts <= EagerBuffers
}

// eagerBuffer points a slot at the next eager buffer and returns n of its bytes, or nil if peers still read it.
func (p *Port) eagerBuffer(slot *Slot, at stamp, n int) []byte {
	last := &p.eagerStamps[p.nextEager]
	if m := &p.postings[p.index(*last)]; m.stamp == *last && !p.isFree(m) {
		return nil
	}
	place := p.eagerBuffers + mpool.Offset[byte](p.nextEager*EagerSize)
	*payload[mpool.Offset[byte]](slot), *last, p.nextEager = place, at, (p.nextEager+1)%EagerBuffers
	return place.Slice(p.group.Segment, n)
}
