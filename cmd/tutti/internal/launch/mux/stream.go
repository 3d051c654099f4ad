package mux

import (
	"bytes"
	"cmp"
	"io"
	"sync"
)

// An ID names a stream. The ends agree on what each is for, and never use one again once it is closed.
type ID uint32

// A Stream carries bytes both ways. Both ends must close it.
type Stream struct {
	link *Link
	id   ID

	changed            sync.Cond
	inbox              bytes.Buffer
	unpaid             int // bytes that were read, and that the other end has had no credit for
	inFlight           int // bytes that were written, and that no credit has come for
	closed, peerClosed bool
}

// Stream returns a stream, which exists from its first mention at either end.
func (l *Link) Stream(id ID) *Stream {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.stream(id)
}

func (l *Link) stream(id ID) *Stream {
	if l.streams[id] == nil {
		l.streams[id] = &Stream{link: l, id: id, changed: sync.Cond{L: &l.mu}}
	}
	return l.streams[id]
}

// deliver hands a frame to its stream, and reports whether the sender has kept to the window.
func (l *Link) deliver(h header, payload []byte) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.stream(h.Stream)
	switch h.Kind {
	case data:
		s.inbox.Write(payload)
	case credit:
		s.inFlight -= int(h.Length)
	case closing:
		s.peerClosed = true
	}
	s.update()
	return s.inbox.Len() <= window && s.inFlight >= 0
}

func (s *Stream) update() {
	if s.changed.Broadcast(); s.closed && s.peerClosed {
		delete(s.link.streams, s.id)
	}
}

// Read returns all that has arrived before it returns io.EOF or the link's error.
func (s *Stream) Read(p []byte) (int, error) {
	s.link.mu.Lock()
	defer s.link.mu.Unlock()
	for s.inbox.Len() == 0 && s.open() {
		s.changed.Wait()
	}
	switch {
	case s.closed:
		return 0, io.ErrClosedPipe
	case s.inbox.Len() == 0 && !s.peerClosed:
		return 0, s.link.err
	}
	n, err := s.inbox.Read(p)
	if s.unpaid += n; s.unpaid >= window/2 {
		s.link.send(header{credit, s.id, uint32(s.unpaid)}, nil)
		s.unpaid = 0
	}
	return n, err
}

// Write waits only while the other end has a window's worth to read.
func (s *Stream) Write(p []byte) (written int, err error) {
	s.link.mu.Lock()
	defer s.link.mu.Unlock()
	for written < len(p) {
		switch n := min(len(p)-written, window-s.inFlight); {
		case !s.open():
			return written, cmp.Or(s.link.err, io.ErrClosedPipe)
		case n == 0:
			s.changed.Wait()
		default:
			s.link.send(header{data, s.id, uint32(n)}, p[written:][:n])
			s.inFlight, written = s.inFlight+n, written+n
		}
	}
	return written, nil
}

func (s *Stream) open() bool { return !s.closed && !s.peerClosed && s.link.err == nil }

// Close ends both directions. The other end can still read what was written.
func (s *Stream) Close() error {
	s.link.mu.Lock()
	defer s.link.mu.Unlock()
	if !s.closed {
		s.closed = true
		s.link.send(header{Kind: closing, Stream: s.id}, nil)
		s.update()
	}
	return nil
}
