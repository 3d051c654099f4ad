package mpool

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/topo"
)

// An Extent is shared memory beyond the pools, which each process maps when it needs to. It holds no pointers,
// and no two extents of a segment are ever equal, so a stale mapping cannot be taken for a live one.
type Extent struct{ at, size uint64 }

// Extend reserves a zeroed extent of at least n bytes, and maps it.
func (s *Segment) Extend(n int) (Extent, []byte, error) {
	if s.header == nil {
		return Extent{}, nil, errClosed
	}
	if n <= 0 {
		return Extent{}, nil, fault.Argument("an extent cannot have %d bytes", n)
	}
	if n > mostBytes {
		return Extent{}, nil, fault.New(fault.ErrNoMemory, "cannot reserve %s: no machine has that much; ask for less", config.FormatSize(n))
	}
	size := pageUp(uint64(n))
	e := Extent{s.header.end.Add(size) - size, size}
	var mem []byte
	err := s.reserveWithin(e)
	if err == nil && s.fd < 0 {
		s.extents.Store(e, make([]byte, size))
	}
	if err == nil {
		mem, err = s.Map(e)
	}
	if err != nil {
		return Extent{}, nil, errors.Join(err, s.Release(e))
	}
	return e, mem, nil
}

// Map maps an extent that any process made.
func (s *Segment) Map(e Extent) ([]byte, error) {
	if s.header == nil {
		return nil, errClosed
	}
	if s.fd >= 0 {
		return mapFile(s.fd, e.at, e.size)
	}
	if mem, ok := s.extents.Load(e); ok {
		return mem.([]byte), nil
	}
	return nil, errors.New("the extent was released")
}

// Unmap undoes Extend's or Map's mapping.
func (s *Segment) Unmap(mem []byte) error {
	if s.fd < 0 {
		return nil
	}
	return unix.Munmap(mem)
}

// Release gives an extent's pages back to the system, whoever still maps them.
func (s *Segment) Release(e Extent) error {
	if s.fd < 0 {
		s.extents.Delete(e)
		return nil
	}
	return unix.Fallocate(s.fd, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, int64(e.at), int64(e.size))
}

// reserveWithin refuses what the machine or the cgroup cannot hold: Linux would try, and kill some process when it
// fails. It looks again as it goes, since other ranks are likely to be doing the same.
func (s *Segment) reserveWithin(e Extent) error {
	const surelyFits, stride, headroom = 1 << 20, 16 << 20, 32 << 20
	for done := uint64(0); done < e.size; done += stride {
		if e.size > surelyFits {
			if left, bound := topo.MemoryLeft(); e.size-done+headroom > uint64(left) {
				return fault.New(fault.ErrNoMemory, "cannot reserve %s: %s has %s left; ask for less, or give the job more memory",
					config.FormatSize(int(e.size)), bound, config.FormatSize(left+int(done)))
			}
		}
		if err := s.reserve(e.at+done, min(stride, e.size-done)); err != nil {
			return err
		}
	}
	return nil
}
