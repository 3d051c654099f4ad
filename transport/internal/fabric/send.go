package fabric

import (
	"errors"

	"github.com/tutti/tutti/internal/kernel"
	"github.com/tutti/tutti/transport/internal/flow"
)

func (t *Transport) pushAll() {
	for _, p := range t.flow.Busy() {
		t.push(t.links[p.Rank])
	}
}

// push sends a peer's output, as far as the device takes it.
func (t *Transport) push(l *link) {
	if l.Rank == t.cfg.Rank {
		t.moved = l.LoopBack() || t.moved
		return
	}
	for l.ready && !l.disconnected && t.pushOne(l) {
		t.moved = true
	}
}

// pushOne reports whether it started an operation.
func (t *Transport) pushOne(l *link) bool {
	if l.out.stage == announced {
		return t.startBulk(l, &l.out)
	}
	if l.receipt == 0 && (l.out.stage == moving || !l.HasOutput()) {
		return false
	}
	packet := t.slab.draft(l)
	switch {
	case packet == nil:
		return false
	case l.receipt != 0:
		if t.post(l, l.receipt, packet[:headerSize]) {
			l.receipt = 0
		}
		return l.receipt == 0
	}

	head, data := l.Output()
	if len(data) >= t.traits.BulkFrom && l.plain <= 0 && headerSize+ticketSize+len(head) <= len(packet) {
		if context, rest := l.Sending(); t.hold(&l.out, data, rest, false) == nil {
			l.out.context = context
			return t.announce(l, packet, head, rest)
		}
		l.plain = len(head) + len(data)
	}
	body := packet[headerSize:min(len(packet), headerSize+len(head)+len(data))]
	n := copy(body, head)
	kernel.Copy(body[n:], data[:len(body)-n])
	if !t.post(l, piece, packet[:headerSize+len(body)]) {
		return false
	}
	t.giveBack(&l.out.next)
	l.sent, l.plain = l.sent+1, max(0, l.plain-len(body))
	l.Wrote(len(body))
	return true
}

// announce offers the data that l.out holds.
func (t *Transport) announce(l *link, packet, head []byte, rest flow.Rest) bool {
	x := &l.out
	x.op.ID, x.op.Kind, x.op.Rank = idOf(SendBulk, l.Rank), SendBulk, uint32(l.Rank)
	x.op.Key, x.stage = x.lease.region.Key, moving
	if !t.traits.Pulls {
		x.op.Key, x.stage = uint64(t.cfg.Rank+1)<<16|uint64(uint16(l.sent)), announced
	}
	packet = wire.AppendUint64(wire.AppendUint64(wire.AppendUint64(packet[:headerSize], x.op.Length), x.op.Address), x.op.Key)
	if !t.post(l, announcement, append(packet, head...)) {
		t.end(x)
		return false
	}
	l.sent++
	l.Wrote(len(head))
	t.activate(l)
	t.prepare(x, rest, false)
	return true
}

// post sends the packet that has been drafted, and reports whether the device took it.
func (t *Transport) post(l *link, k kind, packet []byte) bool {
	putHeader(packet, t.cfg.Rank, k, l.sent)
	op := t.slab.op(SendPacket, t.slab.free[len(t.slab.free)-1], len(packet))
	op.Rank = uint32(l.Rank)
	done, err := t.device.Start(op)
	if err == nil && !done {
		t.slab.occupy(l)
	}
	return t.accepted(l, err)
}

func (t *Transport) startBulk(l *link, x *transfer) bool {
	done, err := t.device.Start(x.op)
	if !t.accepted(l, err) {
		return false
	}
	if x.stage = moving; done {
		t.complete(Completion{ID: x.op.ID})
	}
	return true
}

func (t *Transport) accepted(l *link, err error) bool {
	if err != nil && !errors.Is(err, ErrBusy) {
		t.cutOff(l, err)
	}
	return err == nil
}

// lent ends the transfer to a peer, which has taken the data or else wants it in pieces.
func (t *Transport) lent(l *link, taken bool) {
	switch n := len(t.end(&l.out)); {
	case l.disconnected:
	case taken:
		l.Wrote(n)
	default:
		l.plain = n
	}
}
