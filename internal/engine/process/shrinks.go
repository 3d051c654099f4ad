package process

import (
	"slices"
	"sync"

	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/internal/node/stall"
)

// A rank in Shrink waits for every member of its communicator. One of those that waits for it in another communicator
// would never come, so that wait must fail.
//
// A neighbour's status shows that it shrinks. A rank on another node is asked, once, and from then on sends a notice
// whenever it does. While its hearer holds the communicator the Shrink cannot succeed, and one that fails takes the news back.

// These are the Numbers of such notices. Their Context is no communicator's.
const (
	shrinkContext = 0
	tellMe        = 1
	shrinking     = 2 // the Label has the communicator's id, or 0 for none
)

type shrinks struct {
	mu       sync.Mutex
	started  bool            // all ranks can be reached
	held     map[uint64]bool // the communicators whose Shrink would wait for this rank
	heard    map[int]uint64  // what each rank has last said that it shrinks
	asked    map[int]bool    // by this rank
	watchers []int           // those that have asked this rank
}

// Hear is for a network to call with every notice.
func (p *Process) Hear(n network.Notice) {
	if n.Context != shrinkContext {
		p.Notices.Hear(n)
		return
	}
	s := &p.shrinks
	s.mu.Lock()
	defer s.mu.Unlock()
	switch n.Number {
	case tellMe:
		s.watchers = append(s.watchers, n.Peer)
	case shrinking:
		s.heard[n.Peer] = n.Label[0]
	}
}

// Started says that the rank has its world.
func (p *Process) Started() {
	p.shrinks.mu.Lock()
	defer p.shrinks.mu.Unlock()
	p.shrinks.started = true
}

// Hold notes a communicator whose other members would wait for this rank in Shrink.
func (p *Process) Hold(id uint64) {
	p.shrinks.mu.Lock()
	defer p.shrinks.mu.Unlock()
	p.shrinks.held[id] = true
}

// LetGo undoes Hold, when the rank closes or shrinks the communicator.
func (p *Process) LetGo(id uint64) {
	p.shrinks.mu.Lock()
	defer p.shrinks.mu.Unlock()
	delete(p.shrinks.held, id)
}

// TellOfShrink is for a rank that waits in Shrink. It takes and returns how many of its watchers have been told.
func (p *Process) TellOfShrink(id uint64, told int) int {
	p.shrinks.mu.Lock()
	watchers := p.shrinks.watchers // they are only appended to
	p.shrinks.mu.Unlock()
	for _, rank := range watchers[told:] {
		p.Network.Tell(network.Notice{Context: shrinkContext, Peer: rank, Number: shrinking, Label: [2]uint64{id}})
	}
	return len(watchers)
}

// CheckShrinking returns an error if a rank waits for this one in Shrink.
func (p *Process) CheckShrinking(rank int) error {
	if rank == p.Rank || p.Transport == nil || p.OverHost {
		return nil
	}
	var waits bool
	if local, near := slices.BinarySearch(p.Node.Ranks, rank); near && p.OverShm {
		doing := stall.Of(p.Node.Doing(local))
		waits = doing.Kind == stall.Shrink && p.shrinks.holds(uint64(doing.Number))
	} else {
		var ask bool
		if waits, ask = p.shrinks.heardFrom(rank); ask {
			p.Network.Tell(network.Notice{Context: shrinkContext, Peer: rank, Number: tellMe})
		}
	}
	if waits {
		return p.Blame(rank, fault.ErrBroken, "is shrinking another communicator, and waits for rank %d to call Shrink too", p.Rank)
	}
	return nil
}

func (s *shrinks) holds(id uint64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.held[id]
}

// heardFrom reports whether a rank has said that it shrinks, and whether it has yet to be asked.
func (s *shrinks) heardFrom(rank int) (waits, ask bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ask = s.started && !s.asked[rank]; ask {
		s.asked[rank] = true
	}
	return s.held[s.heard[rank]], ask
}
