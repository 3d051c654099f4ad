package profile

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/tutti/tutti/internal/kernel/element"
)

// arrivals are when some ranks entered one call, on rank 0's clock.
type arrivals struct {
	last, root Time
	lastRank   int64
}

func (a *arrivals) merge(b arrivals) {
	if a.root = max(a.root, b.root); b.last > a.last {
		a.last, a.lastRank = b.last, b.lastRank
	}
}

func asArrivals(data []byte) []arrivals {
	return unsafe.Slice((*arrivals)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(arrivals{})))
}

// findWaits has the members of a group compare their samples, and enters this rank's waits in their rows.
func (g *Group) findWaits(peers Peers, rank int, rows []*row, common func(Time) Time) error {
	t := newTree(peers, g.members, rank)
	// The first member's names count, so that all exchange as many messages even if their calls have differed.
	names, err := t.down([]byte(strings.Join(slices.Sorted(maps.Keys(g.sequences)), " ")))
	if err != nil {
		return err
	}
	for name := range strings.FieldsSeq(string(names)) {
		var own []sample
		if s := g.sequences[name]; s != nil {
			own = s.samples
		}
		all, err := compare(t, own, rank, common)
		if err != nil {
			return err
		}
		for i := range min(len(own), len(all)) {
			own[i].enter(rows[own[i].row], name, rank, all[i], common)
		}
	}
	return nil
}

// compare returns the arrivals of all members.
func compare(t *tree, own []sample, rank int, common func(Time) Time) ([]arrivals, error) {
	seen := make([]arrivals, len(own))
	for i, call := range own {
		if seen[i] = (arrivals{common(call.start), math.MinInt64, int64(rank)}); int(call.root) == rank {
			seen[i].root = seen[i].last
		}
	}
	err := t.up(func(data []byte) error {
		for i, theirs := range asArrivals(data) {
			if i < len(seen) {
				seen[i].merge(theirs)
			}
		}
		return nil
	}, func() ([]byte, error) { return element.Bytes(seen), nil })
	if err != nil {
		return nil, err
	}
	data, err := t.down(element.Bytes(seen))
	return asArrivals(data), err
}

// enter notes how long the call waited: until the last of the ranks that it needs came.
func (s *sample) enter(w *row, collective string, rank int, all arrivals, common func(Time) Time) {
	start, end, weight := common(s.start), common(s.end), float64(s.weight)
	until, late := all.last, int(all.lastRank)
	fromRoot, isRoot := collective == "bcast" || strings.HasPrefix(collective, "scatter"), int(s.root) == rank
	needsAll := s.root < 0 && !strings.HasSuffix(collective, "scan") && !strings.HasPrefix(collective, "neighbor") || isRoot && !fromRoot
	switch {
	case fromRoot && !isRoot:
		until, late = all.root, int(s.root)
	case !needsAll && until > end: // it has finished without that rank
		until = start
	}
	w.sampled += weight * time.Duration(end-start).Seconds()
	if until = min(until, end); until > start { // clocks may be a little apart
		w.waited[late] += weight * time.Duration(until-start).Seconds()
	}
}
