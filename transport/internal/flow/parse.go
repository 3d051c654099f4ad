package flow

import (
	"errors"
	"slices"

	"github.com/tutti/tutti/internal/kernel"
)

// inbound is the stream from a peer.
type inbound struct {
	unfinished []*arrival // messages with data still to come, oldest first
	opened     uint64     // messages so far
	lent       int        // credit that the peer has spent and not got back
	owed       int        // the part of that whose memory is free again

	partial  [HeaderSize]byte // a header that arrives in pieces
	gathered int              // how much of it has

	// The current frame. Its bytes go to arrival, or to cause if it is a closing, or else nowhere.
	header  header
	left    int
	arrival *arrival
	cause   []byte
}

var errGarbled = errors.New("sent what this version of Tutti cannot read")

// Feed takes the next bytes of the stream. If they break the protocol, the peer is lost.
func (p *Peer) Feed(b []byte) {
	in := &p.in
	for len(b) > 0 && !p.Ended() {
		if in.left > 0 {
			n := min(len(b), in.left)
			if room := p.Room(); room != nil {
				kernel.Copy(room, b[:n])
			}
			b = b[n:]
			p.Filled(n)
			continue
		}
		n := copy(in.partial[in.gathered:], b)
		b, in.gathered = b[n:], (in.gathered+n)%HeaderSize
		if in.gathered > 0 {
			return
		}
		if !in.header.decode(&in.partial) || !p.beginFrame(&in.header) {
			p.Lose(true, errGarbled)
			return
		}
		in.left = in.header.size
		p.Filled(0)
	}
}

// Room returns where the next bytes of the stream belong, if that is known, so that a carrier can put them there
// instead of feeding them. It stays valid until the next call of any method, which is Filled if the carrier did.
func (p *Peer) Room() []byte {
	switch in := &p.in; {
	case in.left == 0:
	case in.arrival != nil:
		return p.e.space(in.arrival)[in.arrival.got:][:in.left]
	case in.header.kind == closing:
		return in.cause[len(in.cause)-in.left:]
	}
	return nil
}

// Receiving is Room if that is a receive's buffer, and otherwise nil. Such room stays the place of the next bytes
// for as long as the receive lasts, and Filled may follow even after that.
func (p *Peer) Receiving() (room []byte, context uint64, rest Rest) {
	if a := p.in.arrival; a != nil && a.request != nil {
		return p.Room(), a.context, restOf(a.number, a.request.Data[a.got+p.in.left:a.length])
	}
	return nil, 0, Rest{}
}

// Filled moves past the first n bytes of Room.
func (p *Peer) Filled(n int) {
	in := &p.in
	if in.arrival != nil {
		in.arrival.got += n
	}
	if in.left -= n; in.left == 0 {
		p.endFrame()
	}
}

// beginFrame acts on a header, and reports whether the peer was entitled to send it.
func (p *Peer) beginFrame(h *header) bool {
	in := &p.in
	switch h.kind {
	case opening:
		if in.lent += h.credit; in.lent > p.e.window || len(in.unfinished) == mostUnfinished {
			return false
		}
		// A message without credit always has a sequel, so that its clear-to-send is out before its receive is done.
		if a := p.arrive(h); h.credit > 0 {
			in.arrival = a
		}
		in.opened++
	case sequel:
		// A message that is not on the list has been dropped.
		if i := slices.IndexFunc(in.unfinished, func(a *arrival) bool { return a.number == h.number }); i >= 0 {
			in.arrival = in.unfinished[i]
			return h.size <= in.arrival.allowed-in.arrival.got
		}
	case clearToSend:
		p.cleared(h.number)
	case repayment:
		p.out.credit += h.credit
		return p.out.credit <= p.e.window
	case watch:
		p.watchedIn(h.context)
	case closing:
		in.cause = make([]byte, h.size)
	case notice:
		p.heard(h.context, h.number, h.label)
	case goodbye:
		p.leave(p.orderly())
	}
	return true
}

func (p *Peer) endFrame() {
	in := &p.in
	if a := in.arrival; a != nil && a.got == a.length {
		in.unfinished, a.whole = remove(in.unfinished, a), true
		p.e.deliver(a)
	}
	if in.arrival = nil; in.header.kind == closing {
		p.closed(in.header.context, in.cause)
	}
}
