// Package mux carries many streams over one pair of pipes, such as the stdin and stdout of ssh.
//
// Each stream has its own window, so one that nobody reads holds up no other, and takes bounded memory. Both ends
// send a beat while they live, so a link that is cut without a word is noticed too.
package mux

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// A header starts each frame. Only a data frame has more.
type header struct {
	Kind   kind
	Stream ID
	Length uint32
}

type kind uint8

const (
	data    kind = iota + 1 // Length bytes follow
	credit                  // Length bytes have been read
	closing                 // the sender's last frame for the stream
	beat
)

const (
	window       = 256 << 10 // bytes of a stream that may be written and not yet read
	beatInterval = 500 * time.Millisecond
)

var (
	// ErrEnded means that either end has closed the link, or has exited.
	ErrEnded = errors.New("the connection has ended")
	// ErrSilent means that the other end has sent nothing for longer than this end's patience.
	ErrSilent = errors.New("no answer")
	// ErrGarbled means that something else has written to the link.
	ErrGarbled = errors.New("the connection is garbled")
)

// A Link is one end of a connection. Its methods may be called concurrently.
type Link struct {
	done     chan struct{}
	patience atomic.Int64 // a time.Duration
	heard    atomic.Bool  // since the last beat

	mu      sync.Mutex // guards the streams' fields too
	streams map[ID]*Stream
	queue   []byte    // frames to write
	writing bool      // some have left the queue, and are not written yet
	changed sync.Cond // any of the last two, or err
	err     error
}

// New starts a link. Closing r and w is left to the caller.
func New(r io.Reader, w io.Writer) *Link {
	l := &Link{done: make(chan struct{}), streams: map[ID]*Stream{}}
	l.changed.L = &l.mu
	go func() { l.fail(l.receive(bufio.NewReader(r))) }()
	go l.transmit(w)
	go l.watch()
	return l
}

// SetPatience says how long the other end may be silent. Zero, as at first, is for ever.
func (l *Link) SetPatience(d time.Duration) { l.patience.Store(int64(d)) }

// Done is closed when the link has ended or failed.
func (l *Link) Done() <-chan struct{} { return l.done }

// Err says why Done is closed, or returns nil.
func (l *Link) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

// Flush returns when all that the streams were given has been written, or never will be.
func (l *Link) Flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for (len(l.queue) > 0 || l.writing) && l.err == nil {
		l.changed.Wait()
	}
}

// Close ends the link at once.
func (l *Link) Close() { l.fail(ErrEnded) }

func (l *Link) fail(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err != nil {
		return
	}
	l.err = err
	close(l.done)
	l.changed.Broadcast()
	for _, s := range l.streams {
		s.changed.Broadcast()
	}
}

// send needs the lock. It never waits: the windows bound the queue.
func (l *Link) send(h header, payload []byte) {
	l.queue, _ = binary.Append(l.queue, binary.LittleEndian, h) // fails only for a type of no fixed size
	l.queue = append(l.queue, payload...)
	l.changed.Broadcast()
}

// transmit ignores errors. The other end has then gone, which receive reports once it has taken what was sent.
func (l *Link) transmit(w io.Writer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.err == nil {
		if len(l.queue) == 0 {
			l.changed.Wait()
			continue
		}
		frames := l.queue
		l.queue, l.writing = nil, true
		l.mu.Unlock()
		_, _ = w.Write(frames)
		l.mu.Lock()
		l.writing = false
		l.changed.Broadcast()
	}
}

func (l *Link) receive(r io.Reader) error {
	for {
		var h header
		if binary.Read(r, binary.LittleEndian, &h) != nil {
			return ErrEnded
		}
		if h.Kind < data || h.Kind > beat || h.Length > window {
			return ErrGarbled
		}
		var payload []byte
		if h.Kind == data {
			payload = make([]byte, h.Length)
			if _, err := io.ReadFull(r, payload); err != nil {
				return ErrEnded
			}
		}
		if l.heard.Store(true); h.Kind != beat && !l.deliver(h, payload) {
			return ErrGarbled
		}
	}
}

// watch counts its own ticks and not the time, so that a process that was stopped does not blame the other end.
func (l *Link) watch() {
	ticker := time.NewTicker(beatInterval)
	defer ticker.Stop()
	for silence := time.Duration(0); ; {
		select {
		case <-l.done:
			return
		case <-ticker.C:
		}
		l.mu.Lock()
		if len(l.queue) == 0 {
			l.send(header{Kind: beat}, nil)
		}
		l.mu.Unlock()

		patience := time.Duration(l.patience.Load())
		if silence += beatInterval; l.heard.Swap(false) || patience == 0 {
			silence = 0
		} else if silence >= patience {
			l.fail(fmt.Errorf("%w for %v", ErrSilent, patience))
		}
	}
}
