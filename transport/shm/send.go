package shm

import (
	"fmt"

	"github.com/tutti/tutti/mpool"
)

// openRing gives a peer that has no ring an even share of what is left. Most programs talk to a few neighbours, so
// where that share is small, the first peers get more, as long as the least remains for all others.
func (e *endpoint) openRing(l *link) error {
	if l.out.bytes != nil {
		return nil
	}
	const least, most = 1 << 10, 256 << 10
	size := max(e.budget/e.unopened, (e.budget-e.unopened*least)/4)
	size = min(max(size, least), most) &^ (controlSize - 1)
	place, err := mpool.Alloc[byte](e.pool, size)
	if err != nil && size > least {
		size = least
		place, err = mpool.Alloc[byte](e.pool, size)
	}
	if err != nil {
		return err
	}
	e.budget, e.unopened = e.budget-size, e.unopened-1
	address := uint64(place)<<sizeBits | uint64(size)
	l.out.ring = ringAt(e.node.Segment, address)
	e.directory[l.local*e.node.Size+e.node.Rank].Store(address)
	return nil
}

func (e *endpoint) pushAll() {
	for _, p := range e.flow.Busy() {
		e.push(e.link(p.Rank))
	}
}

// push writes as much of a peer's output as its ring takes.
func (e *endpoint) push(l *link) {
	for l.HasOutput() {
		if err := e.openRing(l); err != nil {
			l.Lose(true, fmt.Errorf("cannot be answered: %w", err))
			return
		}
		head, data := l.Output()
		frame := l.out.reserve(len(head) + len(data))
		if frame == nil {
			return
		}
		n := copy(frame, head)
		e.stager.Copy(frame[n:], data[:len(frame)-n])
		l.out.commit(len(frame))
		l.Wrote(len(frame))
		e.node.Mail(l.local).Ring()
		e.moved = true
	}
}
