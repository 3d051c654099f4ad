package fabric

import (
	"fmt"
	"slices"
	"time"
)

const (
	// A peer has this long to finish a transfer whose buffer is wanted back. Its progress goroutine needs only milliseconds.
	patience = 5 * time.Second
	// So long a device gets to end its operations with a peer.
	grace = 100 * time.Millisecond
	// Between looks in those waits, and in Close.
	pause = 100 * time.Microsecond
)

// reclaim returns when the device no longer touches a context's buffers. Bulk cannot be stopped halfway, so a link
// whose peer does not play its part is lost.
func (t *Transport) reclaim(context uint64) {
	borrows := func(l *link) bool { return !l.disconnected && (l.out.borrows(context) || l.in.borrows(context)) }
	for start := time.Now(); slices.ContainsFunc(t.active, borrows); time.Sleep(pause) {
		t.pollControl()
		if t.advance(true); time.Since(start) < patience {
			continue
		}
		for _, l := range t.active {
			if borrows(l) {
				t.cutOff(l, fmt.Errorf("a call that was given up had a transfer under way, which stood still for %v", patience))
			}
		}
	}
}

// disconnectLater marks a link that flow has ended. It is disconnected later, since that polls the device.
func (t *Transport) disconnectLater(l *link) {
	if !l.disconnected {
		l.disconnected, t.ended, t.moved = true, append(t.ended, l), true
	}
}

func (t *Transport) disconnectEnded() {
	for len(t.ended) > 0 {
		l := t.ended[0]
		t.ended = t.ended[1:]
		t.greeted = slices.DeleteFunc(t.greeted, func(other *link) bool { return other == l })
		if t.device != nil {
			t.disconnect(l)
		}
		t.write(l, released, nil)
	}
}

// disconnect takes all that a link has lent out of the device's hands.
func (t *Transport) disconnect(l *link) {
	t.device.Disconnect(l.Rank)
	t.unprepare(l)
	if l.out.stage == announced || t.traits.Pulls {
		t.end(&l.out)
	}
	lending := func() bool { return l.slots > 0 || l.out.stage == moving }
	for start := time.Now(); t.device != nil && (lending() || l.in.stage == moving) && time.Since(start) < grace; {
		if !t.collect() {
			time.Sleep(pause)
		}
	}
	// The device may have noticed a death before the control transport has, and closing it would cost all other links.
	for start := time.Now(); t.device != nil && lending() && !l.released && time.Since(start) < patience; time.Sleep(pause) {
		t.pollControl()
		_, gone := t.cfg.Control.Gone(t.cfg.Context, l.Rank)
		l.released = l.released || gone != nil
		t.collect()
	}
	// What is left may yet be written, or be read and then believed by a peer that does not know of the end.
	if l.in.stage == moving || lending() && !l.released {
		t.shut(fmt.Errorf("the library would not end a transfer with rank %d, and had to be closed", l.Rank))
	}
	if t.device != nil {
		t.end(&l.out)
		t.slab.takeBack(l)
	}
	l.in.stage, l.held, l.receipt = idle, nil, 0
}

// shut closes the device, and with it every link.
func (t *Transport) shut(err error) {
	if t.device == nil {
		return
	}
	for _, l := range t.greeted {
		t.cutOff(l, err)
	}
	t.device.Close()
	t.device, t.broken = nil, err
	for _, l := range t.links {
		if l != nil {
			t.end(&l.in)
			t.end(&l.out)
			t.unprepare(l)
			l.held, l.receipt = nil, 0
		}
	}
	t.slab.unmap()
}
