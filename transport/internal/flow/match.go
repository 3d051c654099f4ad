package flow

import (
	"slices"

	"github.com/tutti/tutti/internal/kernel"
	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/transport"
)

// An arrival is a message, from its opening until a receive has all of it.
type arrival struct {
	header
	peer    *Peer
	got     int
	allowed int // as in send
	whole   bool

	request *transport.Request
	held    []byte // the data, while there is no request
	pooled  bool
}

func (a *arrival) matches(r *transport.Request) bool {
	return r.Context == a.context && (r.Peer == a.peer.Rank || r.Peer == network.Any) && (r.Tag == a.tag || r.Tag == network.Any)
}

// Receive starts a receive. If that takes an unexpected message, it returns the sender, for whom there may now be output.
func (e *Endpoint) Receive(r *transport.Request) (from *Peer) {
	if i := slices.IndexFunc(e.unexpected, func(a *arrival) bool { return a.matches(r) }); i >= 0 {
		if a := e.unexpected[i]; a.accepts(r) {
			e.unexpected, from = cut(e.unexpected, i), a.peer
			e.takeOver(a, r)
		}
		return from
	}
	if r.Peer != network.Any {
		if d := e.Peer(r.Peer).departure(r.Context); d != nil {
			finish(r, d.err)
			return nil
		}
	}
	e.expected = append(e.expected, r)
	e.count(r, +1)
	return nil
}

// Cancel takes back a receive that no message has matched, and reports whether it has.
func (e *Endpoint) Cancel(r *transport.Request) bool {
	i := slices.Index(e.expected, r)
	if i >= 0 {
		e.unexpect(i)
	}
	return i >= 0
}

func (e *Endpoint) unexpect(i int) *transport.Request {
	r := e.expected[i]
	e.expected = cut(e.expected, i)
	e.count(r, -1)
	return r
}

// count keeps track of the peers that receives wait for.
func (e *Endpoint) count(r *transport.Request, change int) {
	if r.Peer == network.Any {
		e.fromAny += change
		return
	}
	e.peers[r.Peer].receives += change
	e.peers[r.Peer].enlist()
}

// arrive starts a message. It returns nil for one that nobody will ever receive.
func (p *Peer) arrive(h *header) *arrival {
	e := p.e
	a := e.arrivals.get()
	a.header, a.peer, a.allowed = *h, p, h.credit-envelopeCost
	a.number = p.in.opened
	if r := e.receiveFor(a); r != nil {
		e.pair(a, r)
	} else if _, is := e.forgotten.find(h.context); !is {
		e.unexpected, e.unpooled = append(e.unexpected, a), append(e.unpooled, a)
	} else {
		if a.allowed < a.length { // its sender waits for a clear-to-send
			p.watchedIn(h.context)
		} else {
			p.heard(h.context, 0, h.label)
		}
		e.discard(a)
		return nil
	}
	p.in.unfinished = append(p.in.unfinished, a)
	return a
}

// receiveFor removes and returns the oldest receive that takes a message, if any.
func (e *Endpoint) receiveFor(a *arrival) *transport.Request {
	for {
		i := slices.IndexFunc(e.expected, a.matches)
		if i < 0 {
			return nil
		}
		if r := e.unexpect(i); a.accepts(r) {
			return r
		}
	}
}

// accepts reports whether a matching receive gets the message. If not, the receive is over:
// another transport has claimed it, or it is done because it only peeks or the message does not fit.
func (a *arrival) accepts(r *transport.Request) bool {
	claim, _ := r.State.(*network.Claim)
	if claim != nil && !claim.CompareAndSwap(false, true) {
		return false
	}
	r.Peer, r.Tag, r.Label, r.Length = a.peer.Rank, a.tag, a.label, a.length
	if a.length > len(r.Data) || claim != nil && claim.Peek {
		finish(r, nil)
		return false
	}
	return true
}

func (e *Endpoint) pair(a *arrival, r *transport.Request) {
	a.request = r
	e.count(r, +1)
	a.repay()
	a.requestRest()
}

// takeOver gives an unexpected message to a receive.
func (e *Endpoint) takeOver(a *arrival, r *transport.Request) {
	if !a.pooled {
		e.unpooled = remove(e.unpooled, a)
	}
	kernel.Copy(r.Data, a.held[:a.got])
	e.vacate(a)
	e.pair(a, r)
	e.deliver(a)
}

// deliver finishes a message's receive, if it has one and is whole.
func (e *Endpoint) deliver(a *arrival) {
	if a.request != nil && a.whole {
		e.count(a.request, -1)
		finish(a.request, nil)
		e.arrivals.put(a)
	}
}

// space returns where a message's data goes. An unexpected one gets memory only when data comes.
func (e *Endpoint) space(a *arrival) []byte {
	if a.request != nil {
		return a.request.Data
	}
	if len(a.held) < a.allowed {
		larger := e.buffers.get(a.allowed)
		copy(larger, a.held[:a.got])
		e.buffers.put(a.held)
		a.held = larger
	}
	return a.held
}

// discard frees a message that is on no list.
func (e *Endpoint) discard(a *arrival) {
	if in := &a.peer.in; in.arrival == a {
		in.arrival = nil
	}
	e.vacate(a)
	a.repay()
	e.arrivals.put(a)
}

// dropReceives ends the receives that name a peer, or all if it is nil, in some contexts.
func (e *Endpoint) dropReceives(from *Peer, in contexts, err error) {
	e.expected = slices.DeleteFunc(e.expected, func(r *transport.Request) bool {
		if !in.has(r.Context) || from != nil && r.Peer != from.Rank {
			return false
		}
		e.count(r, -1)
		abandon(r, err)
		return true
	})
}

// dropUnfinished ends the peer's messages in some contexts that are not whole, and the receives that they have matched.
func (p *Peer) dropUnfinished(in contexts, err error) {
	e := p.e
	p.in.unfinished = slices.DeleteFunc(p.in.unfinished, func(a *arrival) bool {
		if !in.has(a.context) {
			return false
		}
		if a.request != nil {
			e.count(a.request, -1)
			abandon(a.request, err)
		} else {
			e.unexpected, e.unpooled = remove(e.unexpected, a), remove(e.unpooled, a)
		}
		e.discard(a)
		return true
	})
}

// dropUnexpected frees a context's unexpected messages, all of which must be whole.
func (e *Endpoint) dropUnexpected(context uint64) {
	e.unpooled = slices.DeleteFunc(e.unpooled, func(a *arrival) bool { return a.context == context })
	e.unexpected = slices.DeleteFunc(e.unexpected, func(a *arrival) bool {
		if a.context != context {
			return false
		}
		a.peer.heard(context, 0, a.label)
		e.discard(a)
		return true
	})
}
