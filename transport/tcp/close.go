package tcp

import (
	"errors"
	"io"
	"slices"
	"time"
)

// Close says goodbye to every connected peer, and returns when their hosts have acknowledged all that was sent. Any
// sooner, input that arrived for a closed socket would reset it, and the rest would be lost. A peer that computes makes
// room for that in its progress goroutine; only one that is stopped, with its socket full, holds Close up, and is given up
// when nothing has moved for twice the time of Silence.
func (t *endpoint) Close() error {
	if t.ctx.Err() != nil {
		return nil
	}
	t.cancel()
	t.poller.interrupt()
	err := t.listener.Close()
	t.workers.Wait()

	t.mu.Lock()
	defer t.mu.Unlock()
	open := slices.DeleteFunc(slices.Clone(t.links), func(l *link) bool { return l == nil })
	for _, l := range open {
		l.Goodbye()
	}
	for pause, moved, unsent := 50*time.Microsecond, time.Now(), 0; ; pause = min(2*pause, retry) {
		t.moved = false
		if open = slices.DeleteFunc(open, t.windDown); len(open) == 0 {
			return errors.Join(err, t.poller.close())
		}
		before := unsent
		unsent = 0
		for _, l := range open {
			unsent += l.socket.unacknowledged()
		}
		if t.moved || unsent != before {
			moved = time.Now()
		} else if time.Since(moved) > 2*t.cfg.Silence { // a host that is cut off has been found so by now
			err = errors.Join(err, open[0].Unheard(2*t.cfg.Silence))
			for _, l := range open {
				t.hangUp(l, io.EOF)
			}
		}
		time.Sleep(pause)
	}
}

// windDown moves a link towards its end, and reports whether it is there.
func (t *endpoint) windDown(l *link) bool {
	if l.socket != none {
		t.push(l)
	}
	// Reading keeps a peer that closes at the same time from being held up in turn. It comes after the look at the
	// acknowledgements, so that of two ranks that close at once, one at least hears all that the other has sent.
	over := l.socket != none && (l.socket.unanswered(t.cfg.Silence) || !l.HasOutput() && l.socket.finish())
	if t.pull(l, true); over && l.socket != none {
		t.hangUp(l, io.EOF)
	}
	return l.socket == none
}
