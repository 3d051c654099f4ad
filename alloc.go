package tutti

import (
	"math"
	"unsafe"

	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/kernel/element"
)

// Alloc returns n zeroed elements in shared memory, where the other ranks read them in place. That saves large
// collectives a copy. Any part of the slice may be used with any of this rank's communicators, and gives the same
// results as ordinary memory. Alloc is not collective.
//
// The garbage collector does not manage the slice. It is valid until [Free], even after Close.
func Alloc[T any](c *Comm, n int) ([]T, error) {
	info, err := elementOf[T](c.engine())
	switch {
	case err != nil:
		return nil, c.explain("alloc", err)
	case n < 0:
		return nil, c.explain("alloc", fault.Argument("n is %d; it cannot be negative", n))
	case n == 0 || info.Size == 0:
		return make([]T, n), nil
	case n > math.MaxInt/2/info.Size:
		return nil, c.explain("alloc", fault.New(fault.ErrNoMemory, "no machine holds %d elements of %v", n, info.Go))
	}
	mem, err := c.engine().Process().Alloc(n * info.Size)
	if err != nil {
		return nil, c.explain("alloc", err)
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&mem[0])), n), nil
}

// Free releases a slice that [Alloc] returned. C may be any of the rank's communicators, even a closed one.
func Free[T any](c *Comm, buf []T) error {
	mem := element.Bytes(buf[:cap(buf)])
	if len(mem) == 0 {
		return nil
	}
	if c.engine() == nil {
		return c.explain("free", engine.ErrNil)
	}
	return c.explain("free", c.engine().Process().Free(mem))
}
