package network

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tutti/tutti/transport"
)

// Join returns a transport that reaches the ranks in the sorted list nearRanks through near, and the rest through far.
func Join(near Transport, nearRanks []int, far Transport) Transport {
	return &joined{sides: [2]Transport{near, far}, nearRanks: nearRanks}
}

type joined struct {
	sides     [2]Transport
	nearRanks []int

	waiting atomic.Bool // there are forks, so Poll must take the lock
	mu      sync.Mutex
	forks   []*fork
	idle    []*fork // for reuse
	turn    int     // the side that a fork tries first; it alternates, so that neither starves the other
}

// A fork is a receive from Any, posted on both sides. The caller's request is on neither, since the caller may reuse
// it as soon as it is done, and the side that lost would still hold it.
type fork struct {
	original *transport.Request
	prongs   [2]transport.Request
	claim    Claim
}

func (j *joined) sideOf(rank int) Transport {
	if _, near := slices.BinarySearch(j.nearRanks, rank); near {
		return j.sides[0]
	}
	return j.sides[1]
}

func (j *joined) Send(r *transport.Request) error { return j.sideOf(r.Peer).Send(r) }

func (j *joined) Receive(r *transport.Request) {
	if r.Peer != Any {
		j.sideOf(r.Peer).Receive(r)
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	var f *fork
	if n := len(j.idle); n > 0 {
		f, j.idle = j.idle[n-1], j.idle[:n-1]
	} else {
		f = new(fork)
	}
	f.original, j.forks, j.turn = r, append(j.forks, f), 1-j.turn
	if claim, ok := r.State.(*Claim); ok {
		f.claim.Peek = claim.Peek
	}
	for _, side := range [...]int{j.turn, 1 - j.turn} {
		f.prongs[side] = transport.Request{Context: r.Context, Peer: Any, Tag: r.Tag, Data: r.Data, State: &f.claim}
		j.sides[side].Receive(&f.prongs[side])
	}
	j.retire(j.finish)
}

func (j *joined) Poll() {
	j.sides[0].Poll()
	j.sides[1].Poll()
	j.collect()
}

func (j *joined) Drain() bool {
	near, far := j.sides[0].Drain(), j.sides[1].Drain()
	j.collect()
	return near || far
}

func (j *joined) Cancel(r *transport.Request) (cancelled bool) {
	if j.sides[0].Cancel(r) || j.sides[1].Cancel(r) {
		return true
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.retire(func(f *fork) bool {
		if f.original != r || !f.claim.CompareAndSwap(false, true) {
			return false
		}
		j.withdraw(f)
		cancelled = true
		return true
	})
	return cancelled
}

func (j *joined) Forget(context uint64, cause error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.sides[0].Forget(context, cause)
	j.sides[1].Forget(context, cause)
	j.retire(func(f *fork) bool { return f.original.Context == context })
}

func (j *joined) collect() {
	if j.waiting.Load() {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.retire(j.finish)
	}
}

// finish passes on the outcome of a prong that is done, and reports whether there was one.
func (j *joined) finish(f *fork) bool {
	for side := range f.prongs {
		if won, r := &f.prongs[side], f.original; won.Done.Load() {
			j.withdraw(f)
			r.Peer, r.Tag, r.Label, r.Length, r.Err = won.Peer, won.Tag, won.Label, won.Length, won.Err
			r.Done.Store(true)
			return true
		}
	}
	return false
}

func (j *joined) withdraw(f *fork) {
	for side := range f.prongs {
		j.sides[side].Cancel(&f.prongs[side])
	}
}

// retire removes the forks that are over, which neither side may still hold.
func (j *joined) retire(over func(*fork) bool) {
	j.forks = slices.DeleteFunc(j.forks, func(f *fork) bool {
		if !over(f) {
			return false
		}
		*f, j.idle = fork{}, append(j.idle, f)
		return true
	})
	j.waiting.Store(len(j.forks) > 0)
}
