package board

import (
	"math/bits"
	"runtime"
	"sync/atomic"

	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/wait"
	"github.com/tutti/tutti/mpool"
)

const (
	sectionSize = 64 << 10 // a staging buffer is freed in these
	// A staging buffer holds four of its longest messages. Then two, or plan.MostAhead bytes, fit wherever they start.
	leastStaging = 4 * plan.MostPosted
	// A rank's first staging buffer is longer where the cache allows. By the time that it comes round to a line again, the reader's
	// own cache has dropped it, which halves the cost of writing there.
	longestStaging = 32 * sectionSize

	// A rank's first staging buffers lie in the pool, and a call may return while peers still read them. Further ones are
	// extents and are emptied before the call returns, so there are never more than calls that ran at once.
	keptBuffers = 2
)

// A staging is a staging buffer: a ring for the messages that do not fit in a slot. A rank's communicators share them.
// A communicator keeps one until another needs it and all that it holds has been read.
type staging struct {
	locked atomic.Uint64 // by a call, or by a port that looks for a staging buffer; guards what follows
	owner  *Port         // changes only under space.mu as well
	at     int           // where the next message goes
	last   []stamp       // of a message in each section
	newest stamp

	mem    []byte
	place  mpool.Offset[byte] // of mem in the segment, or 0 if it is
	extent mpool.Extent
	extra  bool // not one of the keptBuffers
}

func (l *staging) tryLock() bool { return l.locked.CompareAndSwap(0, 1) }
func (l *staging) unlock()       { wait.Publish(&l.locked, 0) }

// stage returns the place in p.staging of n bytes for the message with the given stamp, if they are free.
func (p *Port) stage(s stamp, n int) (at int, ok bool) {
	if !p.holding && !p.lockStaging() {
		return 0, false
	}
	l := p.staging
	if at, n = l.at, (n+127)&^127; at+n > len(l.mem) {
		at = 0
	} else if p.group.Policy.Crowded && at/sectionSize != (at+n)/sectionSize && p.allAreFree(l.newest) {
		at = 0 // many staging buffers share a cache, so each keeps to its start if it can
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

func (p *Port) lockStaging() bool {
	if l := p.staging; l != nil && l.tryLock() {
		if p.holding = l.owner == p && !l.extra && len(l.mem) >= p.stagingSize; p.holding {
			return true
		}
		l.unlock()
	}
	l, err := p.space.findStaging(p)
	if !p.holds(err) {
		return false
	}
	p.staging, p.holding, p.lent = l, true, p.lent || l.extra
	return true
}

func (p *Port) unlockStaging() {
	if p.holding {
		p.holding = false
		p.staging.unlock()
	}
}

// findStaging returns a locked staging buffer that p owns.
func (s *Space) findStaging(p *Port) (*staging, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.stagings {
		if len(l.mem) < p.stagingSize || !l.tryLock() {
			continue
		}
		if l.owner == nil || l.owner == p || l.owner.drained(l.newest) {
			l.handTo(p)
			return l, nil
		}
		l.unlock()
	}
	l, err := s.newStaging(p.stagingSize)
	if err != nil {
		return nil, err
	}
	l.last = make([]stamp, len(l.mem)/sectionSize)
	l.tryLock()
	l.handTo(p)
	s.stagings = append(s.stagings, l)
	return l, nil
}

func (s *Space) newStaging(least int) (l *staging, err error) {
	l = &staging{extra: len(s.stagings) >= keptBuffers || least > leastStaging}
	if !l.extra {
		size := leastStaging
		if len(s.stagings) == 0 {
			size = s.firstStaging()
		}
		if l.place, err = mpool.Alloc[byte](s.stagingPool, size); err == nil {
			l.mem = l.place.Slice(s.node.Segment, size)
			return l, nil
		}
	}
	l.extent, l.mem, err = s.node.Segment.Extend(1 << bits.Len(uint(least-1)))
	return l, err
}

func (s *Space) firstStaging() int {
	if s.node.Policy.Crowded {
		return leastStaging // the reader is likely to be on the same core
	}
	return max(min(s.cfg.StagingBytes-leastStaging, longestStaging, s.cacheBytes/s.sharers()/2)/sectionSize*sectionSize, leastStaging)
}

// handTo changes the owner, to nil for none. A staging buffer has a claim on its owner's board, where it sees what was read.
func (l *staging) handTo(p *Port) {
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

// disown takes p's staging buffers away, between its calls and when nobody will use what they hold.
func (s *Space) disown(p *Port) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.stagings {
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

// Close unmaps the staging buffers that are extents. Their pages go with the segment, since peers may still read them.
func (s *Space) Close() {
	for _, l := range s.stagings {
		if l.place == 0 {
			_ = s.node.Segment.Unmap(l.mem) // fails only for what is not mapped
		}
	}
	s.stagings = nil
}
