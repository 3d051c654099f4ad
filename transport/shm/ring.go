package shm

import (
	"sync/atomic"
	"unsafe"

	"github.com/tutti/tutti/internal/wait"
	"github.com/tutti/tutti/mpool"
)

// A ring carries a stream of bytes from one rank to another, in frames. A frame starts on a cache line with a word
// that publishes its length, so a short message costs one transfer of a line. The sender zeroes the next frame's word
// before it publishes one, so that old bytes there cannot pass for a frame.
type ring struct {
	control *control
	bytes   []byte
	at      int    // where the next frame starts
	total   uint64 // bytes of all frames so far
}

type control struct {
	consumed atomic.Uint64 // the receiver's total; only it writes this
	_        [120]byte
}

const (
	line        = 64
	wordSize    = 8
	controlSize = int(unsafe.Sizeof(control{}))

	sizeBits = 20 // a ring's address is its place, above its size
)

func ringAt(segment *mpool.Segment, address uint64) ring {
	place, size := mpool.Offset[control](address>>sizeBits), int(address&(1<<sizeBits-1))
	return ring{control: place.In(segment), bytes: mpool.After[byte](place, 1).Slice(segment, size-controlSize)}
}

func (r *ring) word() *atomic.Uint64 { return (*atomic.Uint64)(unsafe.Pointer(&r.bytes[r.at])) }

// skip moves past a frame that holds n bytes.
func (r *ring) skip(n int) {
	length := (wordSize + n + line - 1) &^ (line - 1)
	r.total += uint64(length)
	if r.at += length; r.at == len(r.bytes) {
		r.at = 0
	}
}

// A writer is the sender's end of a ring.
type writer struct {
	ring
	consumed uint64 // as last seen
}

// reserve returns room for up to n bytes of the next frame: at least the rest of a line, or nil if the ring is full.
func (w *writer) reserve(n int) []byte {
	const framesInFlight = 8
	n = min(wordSize+n, len(w.bytes)-w.at, max(line, len(w.bytes)/framesInFlight&^(line-1)))
	// The frame is rounded up to lines, and the line after it must be free as well.
	needed := w.total + uint64(n+2*line-1)
	if needed > w.consumed+uint64(len(w.bytes)) {
		if w.consumed = w.control.consumed.Load(); needed > w.consumed+uint64(len(w.bytes)) {
			return nil
		}
	}
	return w.bytes[w.at+wordSize : w.at+n]
}

func (w *writer) commit(n int) {
	word := w.word()
	w.skip(n)
	wait.Publish(w.word(), 0)
	wait.Publish(word, uint64(n))
}

// A reader is the receiver's end of a ring.
type reader struct{ ring }

// peek returns the next frame's bytes, or nil.
func (r *reader) peek() []byte {
	word := r.word().Load()
	if word == 0 {
		return nil
	}
	return r.bytes[r.at+wordSize:][:word]
}

func (r *reader) consume(n int) {
	r.skip(n)
	wait.Publish(&r.control.consumed, r.total)
}
