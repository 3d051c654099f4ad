package fabric

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tutti/tutti/transport/internal/flow"
)

var errGarbled = errors.New("a packet makes no sense")

// collect acts on what the device has finished, and reports whether there was anything.
func (t *Transport) collect() bool {
	// Slots go back only now, when the answer to what they held has left.
	if t.refill(); t.device == nil {
		return false
	}
	completions := t.device.Poll()
	for _, c := range completions {
		if t.device != nil {
			t.complete(c)
		}
	}
	return len(completions) > 0
}

func (t *Transport) refill() {
	s := &t.slab
	for len(s.vacant) > 0 && t.device != nil {
		last := len(s.vacant) - 1
		switch _, err := t.device.Start(s.op(ReceivePacket, s.vacant[last], s.slotSize)); {
		case err == nil:
			s.vacant = s.vacant[:last]
		case errors.Is(err, ErrBusy):
			return
		default:
			t.shut(err)
		}
	}
}

func (t *Transport) complete(c Completion) {
	t.moved = true
	var l *link
	switch index := int(c.ID >> 8); uint8(c.ID) {
	case ReceivePacket:
		// An error here names no peer. That one hears of it, or has died.
		if t.slab.vacant = append(t.slab.vacant, index); c.Err == nil && c.Length >= headerSize {
			t.arrived(t.slab.bytes(index)[:c.Length])
		}
	case SendPacket:
		l = t.slab.release(index)
	case SendBulk:
		l = t.links[index]
		t.lent(l, c.Err == nil)
	case ReceiveBulk:
		l = t.links[index]
		t.fetched(l, c.Err == nil)
	default:
		if c.Rank == AllRanks {
			t.shut(c.Err)
			return
		}
		l = t.links[c.Rank]
	}
	if c.Err != nil && l != nil {
		t.cutOff(l, c.Err)
	}
}

func (t *Transport) arrived(packet []byte) {
	rank := senderOf(packet)
	if int(rank) >= len(t.links) || t.links[rank] == nil || t.links[rank].disconnected {
		return
	}
	l, k := t.links[rank], kindOf(packet)
	switch l.ready = true; { // its control message may be slower
	case k == fetched || k == declined:
		t.lent(l, k == fetched)
	case l.in.stage == idle && numberOf(packet) == l.taken&numberMask:
		t.take(l, packet)
	default:
		l.held = append(l.held, append(t.spares.get(len(packet))[:0], packet...))
		t.activate(l)
	}
}

// take acts on the next packet of the stream.
func (t *Transport) take(l *link, packet []byte) {
	l.taken++
	body := packet[headerSize:]
	if kindOf(packet) == announcement {
		if len(body) < ticketSize || wire.Uint64(body)-1 >= flow.MostFrame {
			t.cutOff(l, errGarbled)
			return
		}
		l.in.stage, l.in.op = announced, Op{
			ID: idOf(ReceiveBulk, l.Rank), Kind: ReceiveBulk, Rank: uint32(l.Rank),
			Length: wire.Uint64(body), Remote: wire.Uint64(body[8:]), Key: wire.Uint64(body[16:]),
		}
		body = body[ticketSize:]
		t.activate(l)
	} else {
		t.giveBack(&l.in.next)
	}
	t.feed(l, body)
}

func (t *Transport) feed(l *link, b []byte) {
	if l.Feed(b); l.Ended() {
		l.released = true
		t.disconnectLater(l)
	}
}

// pull goes on with what a peer has sent behind, or as, bulk.
func (t *Transport) pull(l *link, greedy bool) {
	for !l.disconnected {
		if l.in.stage == announced && (greedy || l.Wanted()) {
			t.fetch(l)
		}
		i := slices.IndexFunc(l.held, func(packet []byte) bool { return numberOf(packet) == l.taken&numberMask })
		if l.in.stage != idle || i < 0 {
			return
		}
		packet := l.held[i]
		l.held = slices.Delete(l.held, i, i+1)
		t.take(l, packet)
		t.spares.put(packet)
	}
}

// fetch starts to receive bulk. Without a receive it goes to a spare buffer, since flow may move an early message.
func (t *Transport) fetch(l *link) {
	x := &l.in
	room, context, rest := l.Receiving()
	if x.spare, x.context = len(room) != int(x.op.Length), context; x.spare {
		room, rest = t.spares.get(int(x.op.Length)), flow.Rest{}
	}
	switch err := t.hold(x, room, rest, true); {
	case err == nil:
		if t.startBulk(l, x) {
			t.prepare(x, rest, true)
		} else {
			t.end(x)
			x.stage = announced
		}
	case t.traits.Pulls:
		x.stage, l.receipt = idle, declined
	default:
		t.cutOff(l, fmt.Errorf("cannot receive %d bytes: %w", len(room), err))
	}
}

// fetched ends the transfer from a peer.
func (t *Transport) fetched(l *link, whole bool) {
	data := t.end(&l.in)
	if !whole || l.disconnected {
		return
	}
	if l.in.spare {
		t.feed(l, data)
		t.spares.put(data)
	} else {
		l.Filled(len(data))
	}
	if t.traits.Pulls {
		l.receipt = fetched
	}
}
