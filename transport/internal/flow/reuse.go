package flow

import (
	"math/bits"
	"slices"
)

// A freeList keeps records for reuse, so that a message allocates nothing.
type freeList[T any] []*T

func (s *freeList[T]) get() *T {
	n := len(*s)
	if n == 0 {
		return new(T)
	}
	record := (*s)[n-1]
	*s = (*s)[:n-1]
	return record
}

func (s *freeList[T]) put(record *T) {
	const most = 256
	var zero T
	if *record = zero; len(*s) < most {
		*s = append(*s, record)
	}
}

// buffers keeps the memory of unexpected messages for reuse. Sizes go up in steps of at most a quarter, which bounds waste.
type buffers struct {
	bySize map[int][][]byte
	idle   int // bytes
}

const mostIdle = 8 << 20

func (b *buffers) get(length int) []byte {
	step := max(64, 1<<bits.Len(uint(length))/8)
	size := (length + step - 1) / step * step
	list := b.bySize[size]
	if len(list) == 0 {
		return make([]byte, length, size)
	}
	buffer := list[len(list)-1]
	b.bySize[size], b.idle = slices.Delete(list, len(list)-1, len(list)), b.idle-size
	return buffer[:length]
}

func (b *buffers) put(buffer []byte) {
	size := cap(buffer)
	if size == 0 || size > mostIdle {
		return
	}
	// Starting afresh keeps sizes that are no longer sent from holding the room for ever.
	if b.bySize == nil || b.idle+size > mostIdle {
		*b = buffers{bySize: map[int][][]byte{}}
	}
	b.bySize[size], b.idle = append(b.bySize[size], buffer), b.idle+size
}

// cut removes an element. The oldest is the usual one, and goes in constant time however long the queue is.
func cut[T any](queue []*T, i int) []*T {
	const short = 16
	if i == 0 && len(queue) > short {
		queue[0] = nil
		return queue[1:]
	}
	// As a rule there is one element, and the calls in slices.Delete would be a tenth of a short message's cost.
	last := len(queue) - 1
	if i < last {
		copy(queue[i:], queue[i+1:])
	}
	queue[last] = nil
	return queue[:last]
}

// remove cuts an element out, if it is there.
func remove[T any](queue []*T, element *T) []*T {
	if i := slices.Index(queue, element); i >= 0 {
		return cut(queue, i)
	}
	return queue
}
