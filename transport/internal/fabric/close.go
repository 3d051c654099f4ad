package fabric

import (
	"errors"
	"slices"
	"time"
)

// Close says goodbye to every connected peer, and returns when each has heard it, or has said the same. A peer that
// computes hears it through its progress goroutine. One that is stopped, or that the fabric no longer reaches, is given
// up when nothing has moved for twice the time of Silence.
func (t *Transport) Close() (err error) {
	t.closeAfter(func() { err = t.sayGoodbye() })
	return err
}

// Abandon is Close without the goodbyes.
func (t *Transport) Abandon() { t.closeAfter(func() {}) }

func (t *Transport) closeAfter(last func()) {
	select {
	case <-t.stop:
		return
	default:
		close(t.stop)
	}
	t.workers.Wait()

	t.mu.Lock()
	defer t.mu.Unlock()
	last()
	t.greeted = nil // they need no word of it
	t.shut(errors.New("the transport is closed"))
	t.cfg.Control.Forget(t.cfg.Context, nil)
}

func (t *Transport) sayGoodbye() error {
	t.pollControl()
	t.closing = true
	for _, l := range t.greeted {
		l.Goodbye()
	}
	owed := func(l *link) bool { return l.ready && !l.released && !l.disconnected }
	for moved := time.Now(); ; t.pollControl() {
		i := slices.IndexFunc(t.greeted, owed)
		switch {
		case i < 0:
			return nil
		case t.moved:
			moved, t.moved = time.Now(), false
		case time.Since(moved) > 2*t.cfg.Silence:
			return t.greeted[i].Unheard(2 * t.cfg.Silence)
		}
		t.advance(true)
		t.disconnectEnded()
		time.Sleep(pause)
	}
}
