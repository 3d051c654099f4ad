package board

import (
	"math/bits"
	"runtime"
	"sync/atomic"

	"github.com/tutti/tutti/internal/coll/plan"
	"github.com/tutti/tutti/internal/mpool"
	"github.com/tutti/tutti/internal/wait"
)

const (
	sectionSize = 64 << 10 // a lane is freed in these
	// A lane holds four of its longest messages. Then two, or plan.MostAhead bytes, fit wherever they start.
	leastLane = 4 * plan.MostPosted
	// A rank's first lane is longer where the cache allows. By the time that it comes round to a line again, the reader's
	// own cache has dropped it, which halves the cost of writing there.
	longestLane = 32 * sectionSize

	// A rank's first lanes lie in the pool, and a call may return while peers still read them. Further ones are
	// extents and are emptied before the call returns, so there are never more than calls that ran at once.
	keptLanes = 2
)

// A lane is a ring in which a rank stages the messages that do not fit in a slot. A rank's communicators share its
// lanes: one keeps a lane until another needs it and all that it holds has been read.
type lane struct {
	locked atomic.Uint64 // by a call, or by a port that looks for a lane; guards what follows
	owner  *Port         // changes only under space.mu as well
	at     int           // where the next message goes
	last   []stamp       // of a message in each section
	newest stamp

	mem    []byte
	place  mpool.Offset[byte] // of mem in the segment, or 0 if it is
	extent mpool.Extent
	extra  bool // not one of the keptLanes
}

func (l *lane) tryLock() bool { return l.locked.CompareAndSwap(0, 1) }
func (l *lane) unlock()       { wait.Publish(&l.locked, 0) }

// stage returns the place in p.lane of n bytes for the message with the given stamp, if they are free.
func (p *Port) stage(s stamp, n int) (at int, ok bool) {
	if !p.holding && !p.lockLane() {
		return 0, false
	}
	l := p.lane
	if at, n = l.at, (n+127)&^127; at+n > len(l.mem) {
		at = 0
	} else if p.group.Policy.Crowded && at/sectionSize != (at+n)/sectionSize && p.allAreFree(l.newest) {
		at = 0 // many lanes share a cache, so each keeps to its start if it can
	}
	end := plan.DivideUp(at+n, sectionSize)
	for _, last := range l.last[plan.DivideUp(at, sectionSize):end] {
		if !p.allAreFree(last) {
			return 0, false
		}
	}
	for i := at / sectionSize; i < end; i++ {
		l.last[i] = s
	}
	l.at, l.newest = at+n, s
	return at, true
}

func (p *Port) lockLane() bool {
	if l := p.lane; l != nil && l.tryLock() {
		if p.holding = l.owner == p && !l.extra && len(l.mem) >= p.laneSize; p.holding {
			return true
		}
		l.unlock()
	}
	l, err := p.space.findLane(p)
	if !p.holds(err) {
		return false
	}
	p.lane, p.holding, p.lent = l, true, p.lent || l.extra
	return true
}

func (p *Port) unlockLane() {
	if p.holding {
		p.holding = false
		p.lane.unlock()
	}
}

// findLane returns a locked lane that p owns.
func (s *Space) findLane(p *Port) (*lane, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.lanes {
		if len(l.mem) < p.laneSize || !l.tryLock() {
			continue
		}
		if l.owner == nil || l.owner == p || l.owner.drained(l.newest) {
			l.handTo(p)
			return l, nil
		}
		l.unlock()
	}
	l, err := s.newLane(p.laneSize)
	if err != nil {
		return nil, err
	}
	l.last = make([]stamp, len(l.mem)/sectionSize)
	l.tryLock()
	l.handTo(p)
	s.lanes = append(s.lanes, l)
	return l, nil
}

func (s *Space) newLane(least int) (l *lane, err error) {
	l = &lane{extra: len(s.lanes) >= keptLanes || least > leastLane}
	if !l.extra {
		size := leastLane
		if len(s.lanes) == 0 {
			size = s.firstLane()
		}
		if l.place, err = mpool.Alloc[byte](s.lanePool, size); err == nil {
			l.mem = l.place.Slice(s.node.Segment, size)
			return l, nil
		}
	}
	l.extent, l.mem, err = s.node.Segment.Extend(1 << bits.Len(uint(least-1)))
	return l, err
}

func (s *Space) firstLane() int {
	if s.node.Policy.Crowded {
		return leastLane // the reader is likely to be on the same core
	}
	return max(min(s.cfg.LaneBytes-leastLane, longestLane, s.cacheBytes/s.sharers()/2)/sectionSize*sectionSize, leastLane)
}

// handTo changes the owner, to nil for none. A lane has a claim on its owner's board, where it sees what was read.
func (l *lane) handTo(p *Port) {
	if l.owner == p {
		return
	}
	if l.owner != nil {
		l.owner.unclaim()
	}
	if l.owner = p; p != nil {
		p.claims++
		l.at, l.newest = 0, never
		for i := range l.last {
			l.last[i] = never
		}
	}
}

// disown takes p's lanes away, between its calls and when nobody will use what they hold.
func (s *Space) disown(p *Port) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.lanes {
		if l.owner != p {
			continue
		}
		for !l.tryLock() { // an earlier owner is taking a look
			runtime.Gosched()
		}
		l.handTo(nil)
		l.unlock()
	}
}

// Close unmaps the lanes that are extents. Their pages go with the segment, since peers may still read them.
func (s *Space) Close() {
	for _, l := range s.lanes {
		if l.place == 0 {
			_ = s.node.Segment.Unmap(l.mem) // fails only for what is not mapped
		}
	}
	s.lanes = nil
}
