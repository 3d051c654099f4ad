package tcp

import (
	"errors"
	"fmt"
	"io"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti/transport/internal/flow"
)

const (
	// A message that fits the scratch takes one read and a copy; a longer one takes a second read, straight to its place.
	scratchSize = 16<<10 + 2*flow.HeaderSize
	// Up to this many sockets are simply read. Asking first which are ready would add a system call to every message.
	fewPeers = 2
	// After this many bytes a writer lets its rank read, so that both directions of an exchange keep going.
	burst = 256 << 10
)

// pullWanted reads from the peers that requests wait for.
func (t *endpoint) pullWanted() {
	busy := t.flow.Busy()
	if len(busy) > fewPeers || t.flow.WantsAll() {
		t.pullReady(false)
		return
	}
	for _, p := range busy {
		t.pull(t.links[p.Rank], false)
	}
}

// sweep attends to all peers, whether or not a request waits for them.
func (t *endpoint) sweep() {
	t.pullReady(true)
	t.flow.WatchAwaited()
}

func (t *endpoint) pullReady(greedy bool) {
	for _, event := range t.poller.ready() {
		t.pull(t.links[event.Fd], greedy)
	}
}

// pull reads from a peer while a request may want it or, if greedy, while there is anything.
func (t *endpoint) pull(l *link, greedy bool) {
	for l.socket != none && (greedy || l.Wanted()) {
		full, err := t.read(l)
		if err != nil {
			t.hangUp(l, err)
		}
		if !full {
			return
		}
	}
}

// read reads once, and reports whether it filled its buffers, so that there may be more.
func (t *endpoint) read(l *link) (full bool, err error) {
	room, rest := l.Room(), t.scratch[:flow.HeaderSize]
	if len(room) < scratchSize {
		room, rest = nil, t.scratch[:]
	}
	n, err := l.socket.read(&t.vectors, room, rest)
	if n == 0 {
		return false, err
	}
	t.moved = true
	if room != nil {
		l.Filled(min(n, len(room)))
	}
	if l.Feed(rest[:max(n-len(room), 0)]); l.Ended() {
		return false, io.EOF
	}
	return n == len(room)+len(rest), nil
}

func (t *endpoint) pushAll() {
	for _, p := range t.flow.Busy() {
		t.push(t.links[p.Rank])
	}
}

// push writes a peer's output, as far as its socket takes it.
func (t *endpoint) push(l *link) {
	if l.Rank == t.cfg.Rank {
		t.moved = l.LoopBack() || t.moved
		return
	}
	for total := 0; l.socket != none && l.HasOutput() && total < burst; {
		head, data := l.Output()
		n, err := l.socket.write(&t.vectors, head, data)
		if err != nil {
			t.salvage(l)
			t.hangUp(l, err)
			return
		}
		l.Wrote(n)
		if total, t.moved = total+n, t.moved || n > 0; n < len(head)+len(data) {
			return
		}
	}
}

// salvage reads what a peer sent before its connection broke, which may end in a goodbye.
func (t *endpoint) salvage(l *link) {
	for full := true; full; {
		full, _ = t.read(l) // the caller has the first error
	}
}

// hangUp ends a connection. Unless the peer has said goodbye, it is lost for the reason given.
func (t *endpoint) hangUp(l *link, reason error) {
	l.Lose(true, explain(reason, l.route, errors.New("died, or exited without Close")))
	t.poller.remove(l.socket)
	l.socket.close()
	l.socket, t.moved = none, true
}

// explain tells a connection that the peer's end has closed from one that the network has broken.
func explain(err error, route string, ifClosed error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, unix.ECONNRESET) || errors.Is(err, unix.EPIPE) {
		return ifClosed
	}
	return fmt.Errorf("is cut off (%s: %w); check the network and that host", route, err)
}
