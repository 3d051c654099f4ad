package mpool

import (
	"math/bits"
	"sync/atomic"
)

// A bitmap hands out runs of bits, lowest first. A bit belongs to whoever changed it from 0 to 1.
type bitmap struct {
	words []atomic.Uint64
	size  int
}

// claim takes n bits in a row and returns the first.
func (b bitmap) claim(n int) (first int, ok bool) {
	for {
		first = b.next(first, b.size, false)
		if n > b.size-first {
			return 0, false
		}
		if taken := b.next(first, first+n, true); taken < first+n {
			first = taken
		} else if b.take(first, n) {
			return first, true
		}
	}
}

// next returns the first bit in [from, to) that has the given value, or to.
func (b bitmap) next(from, to int, set bool) int {
	for at := from; at < to; at += 64 - at%64 {
		word := b.words[at/64].Load()
		if !set {
			word = ^word
		}
		if word >>= at % 64; word != 0 {
			return min(at+bits.TrailingZeros64(word), to)
		}
	}
	return to
}

// take sets all n bits, or none if a rival got to one of them first.
func (b bitmap) take(first, n int) bool {
	for at := first; at < first+n; at += 64 - at%64 {
		word, want := &b.words[at/64], mask(at, first+n)
		if old := word.Load(); old&want != 0 || !word.CompareAndSwap(old, old|want) {
			b.release(first, at-first)
			return false
		}
	}
	return true
}

func (b bitmap) release(first, n int) {
	for at := first; at < first+n; at += 64 - at%64 {
		b.words[at/64].And(^mask(at, first+n))
	}
}

// mask returns the bits of [from, to) that lie in from's word.
func mask(from, to int) uint64 { return (1<<min(to-from, 64) - 1) << (from % 64) }
