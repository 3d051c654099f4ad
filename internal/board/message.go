package board

import (
	"unsafe"

	"github.com/tutti/tutti/internal/agree"
	"github.com/tutti/tutti/internal/kernel"
	"github.com/tutti/tutti/internal/node"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/wait"
	"github.com/tutti/tutti/mpool"
)

// A Form says where a message's data is. The poster alone chooses it, and it never changes a result.
type Form uint8

// The forms.
const (
	Inline  Form = iota // in the slot
	Staged              // in the segment; the payload is an mpool.Offset
	shared              // in an extent; the payload is a node.Place
	private             // in the poster's own memory; the payload is its address
)

// A loan makes the poster wait for its readers.
const lendSharedFrom = EagerSize + 1

func payload[T any](s *Slot) *T { return (*T)(unsafe.Pointer(&s.payload)) }

// Post publishes data as the message of a step, once there is room. If pack is not nil, data is only room, and pack
// gives the bytes that any part of it stands for.
func (p *Port) Post(message int, step *plan.Step, data []byte, pack func(dst, src []byte)) bool {
	at := p.stamp(message)
	i := p.index(at)
	slot, posted := &p.ring[i], &p.postings[i]
	if !p.isFree(posted) {
		return false
	}
	form, lent := Inline, false
	if pack == nil {
		form, lent = p.lend(slot, data, step.Loan)
	}
	if !lent {
		var room []byte
		if form, room = p.reserve(slot, at, len(data)); room == nil {
			return false
		}
		if from, to := min(step.HoleFrom, len(data)), min(step.HoleTo, len(data)); from == to {
			p.fill(room, data, pack)
		} else {
			p.fill(room[:from], data[:from], pack)
			p.fill(room[to:], data[to:], pack)
		}
	}
	p.sig.Concern(step.Block)
	slot.sig = agree.Signature{Extent: p.sig.Extent, What: p.sig.What | uint64(form)}
	wait.Publish(&slot.stamp, uint64(at))
	p.bells.Posted.Ring()
	*posted = posting{at, step.Readers}
	// Taking the next call's slot back from its last readers now saves that call a transfer. While peers read
	// more than a slot, it would only slow them.
	if form == Inline && !p.group.Policy.Crowded {
		kernel.PrefetchWrite(p.ring[p.index(at+1<<32)].payload[:1])
	}
	return true
}

// fill copies into a message. Where the reader must wait for a turn on a CPU, no way of writing is nearer to it than another.
func (p *Port) fill(room, data []byte, pack func(dst, src []byte)) {
	switch {
	case pack != nil:
		pack(room, data)
	case p.group.Policy.Crowded:
		kernel.Copy(room, data)
	default:
		p.stager.Copy(room, data)
	}
}

// lend points a slot at data, if the loan and the data allow it.
func (p *Port) lend(slot *Slot, data []byte, l plan.Loan) (form Form, ok bool) {
	if l == plan.NoLoan || len(data) < lendSharedFrom {
		return 0, false
	}
	if place, found := p.group.Buffers.Find(data); found {
		*payload[node.Place](slot), form = place, shared
	} else if l == plan.LendAny && p.group.SingleCopy && len(data) >= plan.LeastSingleCopy {
		*payload[uintptr](slot), form = uintptr(unsafe.Pointer(&data[0])), private
	} else {
		return 0, false
	}
	p.lent = true
	return form, true
}

// reserve points a slot at n free bytes and returns them, or nil if there are none yet.
func (p *Port) reserve(slot *Slot, at stamp, n int) (Form, []byte) {
	switch {
	case n <= InlineSize:
		return Inline, slot.payload[:n]
	case p.stagingSize == 0:
		return Staged, p.eagerBuffer(slot, at, n)
	}
	start, ok := p.stage(at, n)
	switch {
	case !ok:
		return 0, nil
	case p.staging.place != 0:
		*payload[mpool.Offset[byte]](slot) = p.staging.place + mpool.Offset[byte](start)
		return Staged, p.staging.mem[start : start+n]
	}
	*payload[node.Place](slot) = node.Place{Extent: p.staging.extent, Offset: start}
	return shared, p.staging.mem[start : start+n]
}

// find returns the slot of a step's message, once it has been posted. It stays valid until this rank releases it.
func (p *Port) find(message int, step *plan.Step) *Slot {
	at, peer := p.stamp(message), int(step.Peer)
	slot := &p.board.rings[peer*p.board.depth+p.index(at)]
	if p.sig.Concern(step.Block); slot.stamp.Load() != uint64(at) {
		p.awaited = awaited{peer, at, slot}
		return nil
	}
	if !slot.sig.Agrees(p.sig) {
		p.err = p.mismatch(peer, slot.sig)
		return nil
	}
	if start := p.stamp(0); p.seen[peer].before(start) {
		p.seen[peer] = start
	}
	return slot
}

// Take returns n bytes of a step's message where they lie. It must not have been posted with LendAny.
func (p *Port) Take(message int, step *plan.Step, n int) ([]byte, bool) {
	if slot := p.find(message, step); slot != nil {
		return p.view(slot, step.A.At, n)
	}
	return nil, false
}

// Fetch fills dst from a step's message, of any form. It copies with move, or else fills dst and then calls move
// with dst at both ends.
func (p *Port) Fetch(message int, step *plan.Step, dst []byte, move func(dst, src []byte)) bool {
	slot := p.find(message, step)
	if slot == nil {
		return false
	}
	if slot.form() == private {
		if !p.holds(p.group.ReadFrom(p.group.Members[step.Peer], dst, *payload[uintptr](slot)+uintptr(step.A.At))) {
			return false
		}
		move(dst, dst)
		return true
	}
	src, ok := p.view(slot, step.A.At, len(dst))
	if ok {
		move(dst, src)
	}
	return ok
}

func (p *Port) view(slot *Slot, at, n int) ([]byte, bool) {
	switch slot.form() {
	case Inline:
		return slot.payload[at : at+n], true
	case Staged:
		return payload[mpool.Offset[byte]](slot).Slice(p.group.Segment, at+n)[at:], true
	}
	place := *payload[node.Place](slot)
	mem, err := p.window(place.Extent)
	if !p.holds(err) {
		return nil, false
	}
	return mem[place.Offset+at:][:n], true
}
