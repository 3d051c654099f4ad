package mpool_test

import (
	"errors"
	"testing"

	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/mpool"
)

func TestExtentsAreSharedFreshAndNeverEqual(t *testing.T) {
	const n = 100_000
	onEachBacking(t, func(t *testing.T, s *mpool.Segment) {
		views, seen := [2]*mpool.Segment{s, attach(t, s)}, map[mpool.Extent]bool{}
		for round := range 4 {
			owner, reader := views[round%2], views[1-round%2]
			extent, mem, err := owner.Extend(n)
			check(t, err)
			if seen[extent] || len(mem) < n || !holds(mem, 0) {
				t.Fatalf("extent %v, of %d bytes, is not %d fresh ones", extent, len(mem), n)
			}
			seen[extent] = true

			window, err := reader.Map(extent)
			check(t, err)
			if fill(mem, 9); len(window) != len(mem) || !holds(window, 9) {
				t.Errorf("another view does not see what was written to extent %v", extent)
			}
			check(t, errors.Join(owner.Release(extent), owner.Unmap(mem), reader.Unmap(window)))
		}
	})
}

func TestReleaseReturnsThePagesOfAMappedExtent(t *testing.T) {
	const n = 8 << 20
	s := create(t, "memfd")
	before := stat(t, s).Blocks
	extent, mem, err := s.Extend(n)
	check(t, err)
	if got := 512 * (stat(t, s).Blocks - before); got < n {
		t.Errorf("%d bytes are reserved, want %d", got, n)
	}
	check(t, s.Release(extent))
	if got := 512 * (stat(t, s).Blocks - before); got >= n/2 {
		t.Errorf("%d bytes are still held", got)
	}
	check(t, s.Unmap(mem))
}

func TestExtendRefusesImpossibleSizes(t *testing.T) {
	onEachBacking(t, func(t *testing.T, s *mpool.Segment) {
		for n, want := range map[int]error{-1: fault.ErrArgument, 0: fault.ErrArgument, 1 << 50: fault.ErrNoMemory} {
			if _, _, err := s.Extend(n); !errors.Is(err, want) {
				t.Errorf("%d bytes: got %v, want %v", n, err, want)
			}
		}
	})
}
