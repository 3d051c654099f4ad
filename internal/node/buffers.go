package node

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/mpool"
)

// Buffers are the shared buffers that this rank has allocated. Other ranks can read them where they lie.
type Buffers struct {
	segment *mpool.Segment
	mu      sync.Mutex               // held by writers of live
	live    atomic.Pointer[[]buffer] // by address; replaced and never changed, so that Find takes no lock
}

type buffer struct {
	extent mpool.Extent
	mem    []byte
}

// A Place tells another rank where some bytes of a shared buffer begin.
type Place struct {
	Extent mpool.Extent
	Offset int
}

// Alloc returns a zeroed shared buffer of n > 0 bytes.
func (b *Buffers) Alloc(n int) ([]byte, error) {
	extent, mem, err := b.segment.Extend(n)
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	live, i, _ := b.search(mem)
	live = slices.Insert(slices.Clone(live), i, buffer{extent, mem})
	b.live.Store(&live)
	return mem[:n:n], nil
}

// Free releases the buffer that starts where mem does.
func (b *Buffers) Free(mem []byte) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	live, i, found := b.search(mem)
	if !found {
		return fault.Argument("the buffer does not start where one from Alloc does, or was already freed")
	}
	freed := live[i]
	live = slices.Delete(slices.Clone(live), i, i+1)
	b.live.Store(&live)
	return errors.Join(b.segment.Release(freed.extent), b.segment.Unmap(freed.mem))
}

// Find returns the place of data, if it lies in a shared buffer.
func (b *Buffers) Find(data []byte) (Place, bool) {
	live, i, found := b.search(data)
	if !found {
		i--
	}
	if i < 0 {
		return Place{}, false
	}
	offset := address(data) - address(live[i].mem)
	return Place{live[i].extent, int(offset)}, offset+uintptr(len(data)) <= uintptr(len(live[i].mem))
}

func (b *Buffers) search(data []byte) (live []buffer, i int, found bool) {
	list := b.live.Load()
	if list == nil {
		return nil, 0, false
	}
	i, found = slices.BinarySearchFunc(*list, address(data), func(b buffer, at uintptr) int {
		return cmp.Compare(address(b.mem), at)
	})
	return *list, i, found
}

func address(data []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(data))) }
