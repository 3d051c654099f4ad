package launch

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// longLine is the most of an unfinished line that is kept back.
	longLine = 64 << 10
	// stdioBlock is the unit in which C and Go flush a full buffer, wherever in a line that falls.
	stdioBlock = 4 << 10
	// promptDelay is the silence after which an unfinished line is taken for a prompt.
	promptDelay = 50 * time.Millisecond
	// linePatience is how long an unfinished line may keep other ranks' lines waiting.
	linePatience = time.Second
)

// errQuiet means that a rank wrote nothing before the deadline.
var errQuiet = errors.New("no output yet")

// A stream carries one pipe of one rank to a sink, in whole lines.
//
// A prompt cannot wait for its newline, and a very long line must not fill the memory. Either is written as far as it
// goes, and the stream then keeps its turn at the sink so that the line can still end whole. It does so for a limited
// time, because the rank may be waiting for a peer that is itself blocked on output.
type stream struct {
	source
	pipe      *os.File
	sink      *sink
	mayPrompt bool
	stopped   atomic.Bool

	pending   []byte    // read but not written; between reads it has no newline
	since     time.Time // when the oldest of it was read
	burst     int       // bytes read since a read last ended with a newline
	hasTurn   bool      // it holds sink.turn
	keepUntil time.Time // when the unfinished line loses its claim to the turn; zero if none of it is written
	growth    int       // bytes of that line written since keepUntil was set
}

// relay runs until the pipe ends or the sink fails. Closing the pipe passes the failure on to the rank, as SIGPIPE.
func (s *stream) relay() {
	defer s.pipe.Close()
	defer s.yield()
	for s.sink.failure() == nil {
		switch err := s.read(s.deadline()); {
		case err == nil:
			s.writeLines()
		case !errors.Is(err, errQuiet):
			s.write(len(s.pending))
			return
		case s.hasTurn:
			s.yield()
		default:
			s.writeUnfinished()
		}
	}
}

// stop makes relay return once the pipe is empty. The pipe's end may never come: a rank can have handed it to a
// process outside the job, as ssh does to a shared connection.
func (s *stream) stop() {
	s.stopped.Store(true)
	_ = s.pipe.SetReadDeadline(time.Now())
}

// deadline returns when silence calls for action, or zero for never.
func (s *stream) deadline() time.Time {
	switch {
	case s.hasTurn:
		return s.keepUntil
	case s.mayPrompt && len(s.pending) > 0 && s.burst%stdioBlock != 0:
		return s.since.Add(promptDelay)
	}
	return time.Time{}
}

func (s *stream) writeLines() {
	if end := bytes.LastIndexByte(s.pending, '\n') + 1; end > 0 {
		s.write(end)
		s.since, s.keepUntil = time.Now(), time.Time{}
		s.yield()
	}
	if len(s.pending) == 0 {
		s.burst = 0
	} else if s.hasTurn || len(s.pending) >= longLine {
		s.writeUnfinished()
	}
}

// writeUnfinished renews its patience with a line that grows fast, but not with a row of dots.
func (s *stream) writeUnfinished() {
	s.growth += len(s.pending)
	s.write(len(s.pending))
	if s.keepUntil.IsZero() || s.growth >= longLine {
		s.keepUntil, s.growth = time.Now().Add(linePatience), 0
	}
}

// write sends the first n pending bytes, and leaves the stream with the turn.
func (s *stream) write(n int) {
	if n == 0 {
		return
	}
	if !s.hasTurn {
		s.sink.turn.Lock()
		s.hasTurn = true
	}
	s.sink.write(&s.source, s.pending[:n])
	s.pending = s.pending[:copy(s.pending, s.pending[n:])]
}

func (s *stream) yield() {
	if s.hasTurn {
		s.hasTurn = false
		s.sink.turn.Unlock()
	}
}

// read adds to pending.
func (s *stream) read(deadline time.Time) error {
	s.pending = slices.Grow(s.pending, stdioBlock)
	room := s.pending[len(s.pending):cap(s.pending)]
	n, err := s.readBefore(deadline, room)
	if len(s.pending) == 0 {
		s.since = time.Now()
	}
	s.pending = s.pending[:len(s.pending)+n]
	s.burst += n
	if n == len(room) && cap(s.pending) < longLine {
		s.pending = slices.Grow(s.pending, longLine) // only busy streams get a large buffer
	}
	return err
}

// readBefore differs from a read with a deadline in that it returns what is there even when it is called late.
func (s *stream) readBefore(deadline time.Time, buf []byte) (int, error) {
	// In this order, a concurrent stop is either seen here or has the last word on the deadline.
	_ = s.pipe.SetReadDeadline(deadline)
	if !s.stopped.Load() {
		if n, err := s.pipe.Read(buf); !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
	}
	stopped := s.stopped.Load()
	raw, err := s.pipe.SyscallConn()
	if err != nil {
		return 0, err
	}
	n := 0
	_ = raw.Control(func(fd uintptr) { n, err = unix.Read(int(fd), buf) })
	switch {
	case n > 0:
		return n, nil
	case errors.Is(err, unix.EAGAIN) && !stopped:
		return 0, errQuiet
	}
	return 0, io.EOF
}
