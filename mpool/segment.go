// Package mpool is the memory that the ranks of a node share: one Segment, divided into named Pools.
//
// Each process maps the segment at an address of its own, so shared memory holds Offsets and never pointers.
// The segment has no name in any file system. It passes between processes as a descriptor, and goes when the last
// of them ends.
package mpool

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/fault"
)

const (
	magic    = 0x01_69_74_74_75_74 // "tutti" and the version of this layout
	maxPools = 8
)

// header opens the segment. The creator writes it before any other process can attach.
type header struct {
	magic   uint64
	size    uint64
	backing name
	pools   [maxPools]poolRecord
	end     atomic.Uint64 // where the next Extent starts; any process advances it
}

type name [16]byte

func (n *name) String() string { return unix.ByteSliceToString(n[:]) }

// Config describes a new segment.
type Config struct {
	// Backings are what may hold the pages. They are tried in order, and by default they are the first three of these:
	//
	//	"memfd"  anonymous memory, which the size of /dev/shm does not limit
	//	"posix"  a nameless file in /dev/shm
	//	"file"   a nameless file in $TMPDIR
	//	"heap"   Go's heap, for ranks that are goroutines: the race detector sees it
	Backings []string
	Pools    []PoolConfig // at most 8
}

// A Segment is one process's view of the shared memory. Its methods may be called concurrently.
type Segment struct {
	fd      int // -1 on the heap
	mem     []byte
	header  *header
	extents sync.Map // on the heap: Extent to []byte
}

// Create makes a segment on the first backing that works.
func Create(cfg Config) (*Segment, error) {
	if len(cfg.Pools) > maxPools {
		return nil, fault.Argument("a segment holds at most %d pools, not %d", maxPools, len(cfg.Pools))
	}
	if len(cfg.Backings) == 0 {
		cfg.Backings = []string{"memfd", "posix", "file"}
	}
	var pools [maxPools]poolRecord
	size := pageUp(uint64(unsafe.Sizeof(header{})))
	for i, pool := range cfg.Pools {
		if err := pool.check(cfg.Pools[:i]); err != nil {
			return nil, err
		}
		pools[i] = layOut(pool, size)
		size = pools[i].end
	}

	if err := withinFileLimit(size); err != nil && backing(cfg.Backings[0]) != onHeap {
		return nil, err
	}
	var failures []error
	for _, name := range cfg.Backings {
		s, err := create(backing(name), size, &pools)
		if err == nil {
			return s, nil
		}
		failures = append(failures, err)
	}
	return nil, errors.Join(failures...)
}

func create(backing backing, size uint64, pools *[maxPools]poolRecord) (*Segment, error) {
	s := &Segment{fd: -1}
	if backing == onHeap {
		s.mem = make([]byte, size)
	} else if err := s.open(backing, size, pools); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.header = (*header)(unsafe.Pointer(&s.mem[0]))
	s.header.magic, s.header.size, s.header.pools = magic, size, *pools
	s.header.end.Store(size)
	copy(s.header.backing[:], backing)
	return s, nil
}

// open makes and maps the segment's file, and reserves what is used without a call to Alloc.
func (s *Segment) open(backing backing, size uint64, pools *[maxPools]poolRecord) (err error) {
	if s.fd, err = backing.open(size); err != nil {
		return err
	}
	// A file system can fill up under a running job, so there the whole segment is reserved at once.
	first := size
	if backing == onMemfd {
		first = uint64(unsafe.Sizeof(header{}))
	}
	if err := backing.reserve(s.fd, 0, first); err != nil {
		return err
	}
	for _, pool := range pools {
		if err := backing.reserve(s.fd, pool.head, pool.units-pool.head); err != nil {
			return err
		}
	}
	s.mem, err = mapFile(s.fd, 0, size)
	return err
}

// Attach maps the segment behind a descriptor that came from another process's Descriptor. It takes fd over.
func Attach(fd int) (*Segment, error) {
	s := &Segment{fd: fd}
	var h header
	n, err := unix.Pread(fd, unsafe.Slice((*byte)(unsafe.Pointer(&h)), unsafe.Sizeof(h)), 0)
	if err != nil || n != int(unsafe.Sizeof(h)) || h.magic != magic {
		return nil, errors.Join(errors.New("the descriptor is not a segment of this version of Tutti"), err, s.Close())
	}
	if s.mem, err = mapFile(fd, 0, h.size); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.header = (*header)(unsafe.Pointer(&s.mem[0]))
	return s, nil
}

// Descriptor returns the segment's file descriptor, or -1 on the heap. It stays the segment's.
//
// Ranks show that they live by POSIX locks on the file, which Linux drops when a process closes any descriptor of it.
// So once a module uses the segment, close no duplicate, and no os.File made from one.
func (s *Segment) Descriptor() int { return s.fd }

// Size returns the segment's length in bytes, extents aside, or 0 once it is closed.
func (s *Segment) Size() int { return len(s.mem) }

// Backing returns what holds the segment.
func (s *Segment) Backing() string { return s.header.backing.String() }

func (s *Segment) kind() backing { return backing(s.Backing()) }

var errClosed = fault.New(fault.ErrClosed, "the segment is closed")

// Close unmaps the segment from this process. Mapped extents stay valid. On the heap it does nothing.
func (s *Segment) Close() (err error) {
	if s.fd < 0 {
		return nil
	}
	if s.mem != nil {
		err = unix.Munmap(s.mem)
	}
	err = errors.Join(err, unix.Close(s.fd))
	s.fd, s.mem, s.header = -1, nil, nil
	return err
}

func (s *Segment) reserve(at, n uint64) error {
	if s.fd < 0 {
		return nil
	}
	return s.kind().reserve(s.fd, at, n)
}

func mapFile(fd int, at, n uint64) ([]byte, error) {
	mem, err := unix.Mmap(fd, int64(at), int(n), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if errors.Is(err, unix.ENOMEM) {
		return nil, fault.New(fault.ErrNoMemory, "cannot map %s of shared memory; raise ulimit -v or vm.max_map_count",
			config.FormatSize(int(n)))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot map shared memory: %w", err)
	}
	return mem, nil
}

func roundUp(n, unit uint64) uint64 { return (n + unit - 1) / unit * unit }
func pageUp(n uint64) uint64        { return roundUp(n, uint64(os.Getpagesize())) }
