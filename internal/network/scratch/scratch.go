// Package scratch has memory that may be given to any transport.
package scratch

import (
	"math/bits"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/fault"
)

// Fresh pages cost about as much as the call that first touches them, so scratch is kept while it is worth its room.
const (
	smallScratch = 4 << 20  // up to this it stays until Free,
	largeScratch = 64 << 20 // and above this it goes when its call ends;
	idleCalls    = 64       // in between, it goes after so many calls in a row for which small scratch would have done
)

// A Memory is for whatever a transport may be given. Go's heap will not do for that: the runtime drops
// its pages by raw system calls, unseen by a library that caches RDMA registrations. The zero value is ready for use.
type Memory struct {
	// Source is where the memory comes from. Without one, or if that has none left, it is private.
	Source Source

	bytes    []byte
	isSource bool
	idle     int
}

// A Source has memory that other ranks can read.
type Source interface {
	Alloc(n int) ([]byte, error)
	Free([]byte) error
}

// Reserve returns n bytes, which are good until the next call of any method.
func (s *Memory) Reserve(n int) ([]byte, error) {
	if s.idle++; n > smallScratch {
		s.idle = 0
	}
	if n > len(s.bytes) {
		s.Free()
		room := n
		if n < largeScratch {
			room = 1 << bits.Len(uint(n-1)) // so that slowly growing calls seldom map anew
		}
		if err := s.take(room); err != nil {
			return nil, fault.New(fault.ErrNoMemory, "cannot map %s of scratch memory: %v", config.FormatSize(n), err)
		}
		Enter(s.bytes)
	}
	return s.bytes[:n], nil
}

func (s *Memory) take(n int) (err error) {
	if s.Source != nil {
		s.bytes, err = s.Source.Alloc(n)
		if s.isSource = err == nil; s.isSource {
			return nil
		}
	}
	if s.bytes, err = unix.Mmap(-1, 0, n, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON); err == nil {
		_ = unix.Madvise(s.bytes, unix.MADV_DONTFORK) // before Linux 5.12, a fork could part it from the pages that a device uses
	}
	return err
}

// Trim follows a call that has succeeded.
func (s *Memory) Trim() {
	if len(s.bytes) > largeScratch || len(s.bytes) > smallScratch && s.idle >= idleCalls {
		s.Free()
	}
}

// Free unmaps the memory.
func (s *Memory) Free() {
	if s.bytes == nil {
		return
	}
	free := unix.Munmap
	if s.isSource {
		free = s.Source.Free
	}
	Leave(s.bytes)
	_ = free(s.bytes) // it fails only for what is not a mapping
	s.bytes = nil
}
