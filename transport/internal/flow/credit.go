package flow

import "slices"

// A message that has no receive yet takes memory from its sender's window, or else from the unexpected pool, which
// all senders share.
const (
	unexpectedPoolSize = 64 << 20
	envelopeCost       = 192 // what a message takes beyond its data
	// A sender without credit may still open messages, so that one context cannot block another. This bounds how many.
	mostUnfinished = 4096
)

// windowFor returns each peer's credit. A long message that a receive awaits loses no time to its clear-to-send as
// long as a window lasts for a round trip.
func windowFor(peers int) int {
	const allWindows, least, most = 64 << 20, 64 << 10, 4 << 20
	return min(max(allWindows/peers, least), most)
}

// spend takes the credit for a message's envelope and for as much data as it can, or else none.
func (o *outbound) spend(length int) int {
	if o.credit < envelopeCost {
		return 0
	}
	spent := envelopeCost + min(length, o.credit-envelopeCost)
	o.credit -= spent
	return spent
}

// Starved reports whether the latest send would lack credit which may already have been repaid.
// A rank that only sends has no other reason to read.
func (p *Peer) Starved() bool {
	o := &p.out
	return o.credit < p.e.window/2 && len(o.sends) > 0 && o.credit < envelopeCost+len(o.sends[len(o.sends)-1].Data)
}

// repay frees the credit that a message has spent. It gets a write of its own only when much is owed.
func (a *arrival) repay() {
	p := a.peer
	if p.in.owed, a.credit = p.in.owed+a.credit, 0; p.in.owed > p.e.window/2 {
		p.repayAll()
	}
}

// repayInPassing is for when the stream is about to be written anyway.
func (p *Peer) repayInPassing() {
	if p.in.owed > p.e.window/16 {
		p.repayAll()
	}
}

func (p *Peer) repayAll() {
	p.note(header{kind: repayment, credit: p.in.owed})
	p.in.lent, p.in.owed = p.in.lent-p.in.owed, 0
}

// requestRest sends a clear-to-send, if credit has not covered all of the message.
func (a *arrival) requestRest() {
	if a.allowed < a.length {
		a.allowed = a.length
		a.peer.note(header{kind: clearToSend, number: a.number})
	}
}

// PoolUnexpected moves unexpected messages into the pool, whole, as far as there is room, so that their senders can go on.
func (e *Endpoint) PoolUnexpected() {
	e.unpooled = slices.DeleteFunc(e.unpooled, func(a *arrival) bool {
		if a.length > unexpectedPoolSize-envelopeCost-e.pooled {
			return false
		}
		a.pooled, e.pooled = true, e.pooled+envelopeCost+a.length
		a.repay()
		a.requestRest()
		return true
	})
}

// vacate frees the memory of an unexpected message.
func (e *Endpoint) vacate(a *arrival) {
	if a.pooled {
		e.pooled -= envelopeCost + a.length
	}
	e.buffers.put(a.held)
	a.held, a.pooled = nil, false
}
