package mpool

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/fault"
)

// unit is the grain and the alignment of allocation: a pair of cache lines, which some CPUs fetch together.
const unit = 128

// mostBytes bounds a pool and an extent, so that no sum of lengths wraps.
const mostBytes = 1 << 46

// PoolConfig describes one pool of a new segment.
type PoolConfig struct {
	Name string
	Head int // bytes at a place that every process knows, zero at first
	Size int // bytes for Alloc
}

func (cfg PoolConfig) check(earlier []PoolConfig) error {
	switch {
	case cfg.Name == "" || len(cfg.Name) > len(name{}):
		return fault.Argument("pool name %q must have 1 to %d bytes", cfg.Name, len(name{}))
	case slices.ContainsFunc(earlier, func(other PoolConfig) bool { return other.Name == cfg.Name }):
		return fault.Argument("two pools are named %q", cfg.Name)
	case uint(cfg.Head) > mostBytes || uint(cfg.Size) > mostBytes:
		return fault.Argument("the head and the size of pool %q must be from 0 to %s", cfg.Name, config.FormatSize(mostBytes))
	}
	return nil
}

// poolRecord places a pool in the segment: its head, a bit for each unit, and the units.
type poolRecord struct {
	name                     name
	head, bitmap, units, end uint64
}

func layOut(cfg PoolConfig, at uint64) poolRecord {
	size := pageUp(uint64(cfg.Size))
	r := poolRecord{head: at, bitmap: at + roundUp(uint64(cfg.Head), unit)}
	r.units = pageUp(r.bitmap + roundUp(size/unit, 64)/8)
	r.end = r.units + size
	copy(r.name[:], cfg.Name)
	return r
}

// A Pool is a part of a segment with an allocator of its own. Any process may free what any other allocated.
// There is no lock, so a process that dies or stops in the middle holds nobody up.
type Pool struct {
	segment *Segment
	record  poolRecord
	used    bitmap
}

// Pool returns the pool of that name.
func (s *Segment) Pool(name string) (*Pool, error) {
	if s.header == nil {
		return nil, errClosed
	}
	for _, r := range s.header.pools {
		if name != "" && r.name.String() == name {
			units := int((r.end - r.units) / unit)
			words := Offset[atomic.Uint64](r.bitmap).Slice(s, (units+63)/64)
			return &Pool{s, r, bitmap{words, units}}, nil
		}
	}
	return nil, fault.Argument("the segment has no pool named %q", name)
}

// Head returns the place of the pool's head. It panics if that has no room for a T.
func Head[T any](p *Pool) Offset[T] {
	if sizeOf[T](1) > p.record.bitmap-p.record.head {
		panic(fmt.Sprintf("mpool: the head of pool %q has no room for %d bytes", &p.record.name, sizeOf[T](1)))
	}
	return Offset[T](p.record.head)
}

// Alloc returns n zeroed values, with their pages reserved.
func Alloc[T any](p *Pool, n int) (Offset[T], error) {
	if n < 0 {
		return 0, fault.Argument("cannot allocate %d values", n)
	}
	if p.segment.header == nil {
		return 0, errClosed
	}
	size, units := sizeOf[T](n), unitsOf[T](n)
	first, ok := p.used.claim(units)
	if !ok {
		return 0, fault.New(fault.ErrNoMemory, "no room for %s in the %s pool of %s; free something, or make the pool larger, as TUTTI_SHM_PER_RANK does Tutti's own",
			config.FormatSize(int(size)), &p.record.name, config.FormatSize(p.used.size*unit))
	}
	at := p.record.units + uint64(first)*unit
	if err := p.segment.reserve(at, size); err != nil {
		p.used.release(first, units)
		return 0, err
	}
	clear(p.segment.mem[at : at+size])
	return Offset[T](at), nil
}

// Free gives back what Alloc returned for the same n. It panics if that is not in use in this pool.
func Free[T any](p *Pool, o Offset[T], n int) {
	first, units := int((uint64(o)-p.record.units)/unit), unitsOf[T](n)
	if first+units > p.used.size || o%unit != 0 || p.used.next(first, first+units, false) < first+units {
		panic(fmt.Sprintf("mpool: offset %d is not in use in pool %q", o, &p.record.name))
	}
	p.used.release(first, units)
}

func unitsOf[T any](n int) int { return max(1, int((sizeOf[T](n)+unit-1)/unit)) }
