package node

import (
	"errors"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/tutti/tutti/mpool"
)

// Words are what a rank says of itself. This package gives them no meaning.
type Words [5]uint64

// A seqlock holds Words behind a sequence lock. Only its rank writes it, and a reader never waits.
type seqlock struct {
	version atomic.Uint64 // odd during a write, and 0 before the first
	words   [len(Words{})]atomic.Uint64
}

const seqlockWords = int(unsafe.Sizeof(seqlock{}) / 8)

// write gives way to another goroutine that is writing.
func (p *seqlock) write(words Words) {
	if version := p.version.Load(); version%2 == 0 && p.version.CompareAndSwap(version, version+1) {
		for i, word := range words {
			p.words[i].Store(word)
		}
		p.version.Store(version + 2)
	}
}

func (p *seqlock) read() (words Words, ok bool) {
	version := p.version.Load()
	for i := range words {
		words[i] = p.words[i].Load()
	}
	return words, version != 0 && version%2 == 0 && p.version.Load() == version
}

// waits is how a rank spends its time. It is written only in waits that outlast spinning.
type waits struct {
	doing  seqlock
	since  atomic.Int64 // when the current wait began, or 0
	waited atomic.Int64 // in all earlier ones
}

// Waiting tells whoever looks what this rank is waiting for. Of several goroutines, the latest shows.
func (n *Node) Waiting(doing Words, since time.Time) {
	d := &n.entries[n.Rank].waits
	d.doing.write(doing)
	d.since.Store(since.UnixNano())
}

// Waited ends a wait, whether or not it came to Waiting.
func (n *Node) Waited(since time.Time) {
	d := &n.entries[n.Rank].waits
	d.since.CompareAndSwap(since.UnixNano(), 0)
	d.waited.Add(int64(time.Since(since)))
}

// Doing returns what a rank waits for, or zeros. Unlike Status it makes no system call.
func (n *Node) Doing(rank int) Words {
	d := &n.entries[rank].waits
	if doing, ok := d.doing.read(); ok && d.since.Load() != 0 {
		return doing
	}
	return Words{}
}

// A Status is a rank as others see it.
type Status struct {
	Rank       int // in the job
	PID        int // 0 if it has ended, or is in a PID namespace that this process cannot see into
	Alive      bool
	Left       bool
	Doing      Words
	Now, Total time.Duration // of waiting; Now is 0 if it does not wait
}

// Status looks at a rank.
func (n *Node) Status(rank int) Status {
	e := &n.entries[rank]
	s := Status{Rank: int(e.rank), Left: e.state.Load() == left, Total: time.Duration(e.waits.waited.Load())}
	if pid, alive := n.lookUp(rank); alive {
		s.PID, s.Alive = pid, true
	}
	since := e.waits.since.Load()
	if doing, ok := e.waits.doing.read(); ok && since != 0 && s.Alive {
		s.Doing, s.Now = doing, max(1, time.Since(time.Unix(0, since)))
	}
	s.Total += s.Now
	return s
}

// ClaimStall reports whether this rank is the first in so long to report a stall.
func (n *Node) ClaimStall(every time.Duration) bool {
	now, last := time.Now().UnixNano(), n.header.stall.Load()
	return time.Duration(now-last).Abs() >= every && n.header.stall.CompareAndSwap(last, now)
}

// A View is a node as a process outside the job sees it.
type View struct {
	JobID   uint64
	JobSize int
	Started time.Time
	Ranks   []Status
}

// Observe reads a running job's segment, and writes nothing.
func Observe(segment *mpool.Segment) (View, error) {
	pool, err := segment.Pool(poolName)
	if err != nil {
		return View{}, err
	}
	head := mpool.Head[header](pool)
	n := &Node{Config: Config{Segment: segment, Rank: -1}, header: head.In(segment)}
	size := int(n.header.size.Load())
	if size == 0 {
		return View{}, errors.New("the job is starting")
	}
	n.entries = mpool.After[entry](head, 1).Slice(segment, size)
	v := View{JobID: n.header.jobID, JobSize: n.header.jobSize, Started: time.Unix(0, n.header.started)}
	for rank := range size {
		v.Ranks = append(v.Ranks, n.Status(rank))
	}
	return v, nil
}
