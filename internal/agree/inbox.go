package agree

import (
	"cmp"
	"sync"

	"github.com/tutti/tutti/internal/network"
)

// An Inbox holds the notices of ranks on other nodes, until a communicator looks. Any goroutine may use it.
type Inbox struct {
	mu     sync.Mutex
	open   map[uint64]map[int]Notice // by context and rank, the latest
	closed [16]closedComm
	next   int   // in closed
	late   error // a mismatch in one of those
}

// A closedComm may yet get a message that shows a mismatch.
type closedComm struct {
	id      uint64
	history *History
}

// Subscribe has it keep the notices of a context, until Unsubscribe.
func (n *Inbox) Subscribe(id uint64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.open == nil {
		n.open = map[uint64]map[int]Notice{}
	}
	n.open[id] = nil
}

// Unsubscribe drops them.
func (n *Inbox) Unsubscribe(id uint64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.open, id)
}

// remember is for a communicator that closes in good order.
func (n *Inbox) remember(id uint64, history *History) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.closed[n.next], n.next = closedComm{id, new(*history)}, (n.next+1)%len(n.closed)
}

// Hear is for a network to call.
func (n *Inbox) Hear(heard network.Notice) {
	n.mu.Lock()
	defer n.mu.Unlock()
	id, theirs := heard.Context, Signature{Extent: heard.Label[0], What: heard.Label[1]}
	if byRank, open := n.open[id]; open && heard.Number > 0 {
		if byRank == nil {
			byRank = map[int]Notice{}
		}
		byRank[heard.Peer], n.open[id] = Notice{Number: heard.Number, Signature: theirs}, byRank
	}
	for _, c := range n.closed {
		if c.id != id || heard.Number > 0 {
			continue
		}
		// Follows is asked first, since barriers at a communicator's start have the same digest as the call after them.
		if !c.history.Follows(theirs) {
			n.late = cmp.Or(n.late, c.history.Stray(heard.Peer, theirs))
		} else if theirs.OneWay() { // in any other call the sender waits, and finds out by itself
			n.late = cmp.Or(n.late, c.history.Unmatched(heard.Peer, theirs, true))
		}
	}
}

func (n *Inbox) take(id uint64) (byRank map[int]Notice) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if byRank = n.open[id]; byRank != nil {
		n.open[id] = nil
	}
	return byRank
}

// TakeLate returns a mismatch that has shown after its communicator closed.
func (n *Inbox) TakeLate() (err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	err, n.late = n.late, nil
	return err
}
