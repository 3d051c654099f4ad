package mpool

import (
	"math/bits"
	"unsafe"
)

// An Offset is the place of a T in a segment, and means the same in every process. Zero is no place.
// T must hold no pointers, which nothing checks.
type Offset[T any] uint64

// In returns the T in this process's mapping.
func (o Offset[T]) In(s *Segment) *T { return &o.Slice(s, 1)[0] }

// Slice returns the n values that start at o. Like an index, it panics if they leave the segment, or if o is zero.
func (o Offset[T]) Slice(s *Segment, n int) []T {
	bytes := s.mem[1:][o-1:][:sizeOf[T](n)]
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(bytes))), n)
}

// After returns the place that follows n values at o, for what is stored behind them.
func After[U, T any](o Offset[T], n int) Offset[U] { return Offset[U](uint64(o) + sizeOf[T](n)) }

// sizeOf returns the bytes in n values. Rather than wrap, it stops at a size that no segment has.
func sizeOf[T any](n int) uint64 {
	const tooLarge = 1 << 62
	var value T
	high, size := bits.Mul64(uint64(n), uint64(unsafe.Sizeof(value)))
	if high != 0 {
		return tooLarge
	}
	return min(size, tooLarge)
}
