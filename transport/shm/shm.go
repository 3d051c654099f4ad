// Package shm is the transport between the ranks of one node. Each pair that talks has a ring in the shared segment.
//
// It does not notice a rank that has died or left: the node's shared state tells of that.
package shm

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tutti/tutti/internal/kernel"
	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/internal/node"
	"github.com/tutti/tutti/mpool"
	"github.com/tutti/tutti/transport"
	"github.com/tutti/tutti/transport/internal/flow"
)

// Component is the shared-memory transport.
var Component transport.Component = network.Shm{Pool: poolFor, Open: open}

const poolName = "messages"

func poolFor(ranks, size int) mpool.PoolConfig {
	return mpool.PoolConfig{Name: poolName, Head: ranks * ranks * 8, Size: size}
}

// An endpoint is one rank's [network.Transport].
type endpoint struct {
	node  *node.Node
	ranks []int
	pool  *mpool.Pool
	// directory is the pool's head: by receiver and then sender, the address of their ring. The sender writes it once.
	directory []atomic.Uint64

	mu       sync.Mutex
	flow     *flow.Endpoint
	links    []link // by rank on the node
	budget   int    // bytes of the pool that are left for this rank's rings
	unopened int    // peers that have no ring yet
	first    int    // of the peers that a receive from any looks at
	stager   kernel.Stager
	moved    bool // since the last Drain
}

// A link is the rings to and from one peer. Each is opened when its sender first has something to say.
type link struct {
	*flow.Peer
	local int // the peer's rank on the node
	out   writer
	in    reader
}

// open returns the endpoint of one rank. It leaves an eighth of the budget for the gaps that ranks make
// when they allocate at the same time.
func open(n *node.Node, ranks []int, budget int) (network.Transport, error) {
	pool, err := n.Segment.Pool(poolName)
	if err != nil {
		return nil, err
	}
	e := &endpoint{
		node: n, ranks: ranks, pool: pool, budget: budget - budget/8, unopened: n.Size,
		directory: mpool.Head[atomic.Uint64](pool).Slice(n.Segment, n.Size*n.Size),
		flow:      flow.New(flow.Config{Rank: ranks[n.Rank], Size: ranks[n.Size-1] + 1, Host: n.Host, Peers: n.Size}),
		links:     make([]link, n.Size),
	}
	for local, rank := range ranks {
		e.links[local] = link{Peer: e.flow.Peer(rank), local: local}
	}
	return e, nil
}

func (e *endpoint) link(rank int) *link {
	// Most nodes have a block of ranks.
	local := rank - e.ranks[0]
	if local >= len(e.ranks) || e.ranks[local] != rank {
		local, _ = slices.BinarySearch(e.ranks, rank)
	}
	return &e.links[local]
}

func (e *endpoint) Send(r *transport.Request) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	l := e.link(r.Peer)
	if err := e.openRing(l); err != nil {
		return err
	}
	if l.Send(r); l.Starved() {
		e.pull(l, false)
	}
	e.push(l)
	return nil
}

func (e *endpoint) Receive(r *transport.Request) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if from := e.flow.Receive(r); from != nil {
		e.push(e.link(from.Rank))
	}
}

func (e *endpoint) Poll() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.flow.WantsAll() {
		// Each look starts one peer further on, so that a busy sender cannot starve the others.
		e.first++
		for n := range e.links {
			e.pull(&e.links[(e.first+n)%len(e.links)], false)
		}
	}
	for _, p := range e.flow.Busy() {
		l := e.link(p.Rank)
		e.pull(l, false)
		e.push(l)
	}
}

func (e *endpoint) Drain() (moved bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for i := range e.links {
		e.pull(&e.links[i], true)
	}
	e.flow.PoolUnexpected()
	e.pushAll()
	moved, e.moved = e.moved, false
	return moved
}

func (e *endpoint) Cancel(r *transport.Request) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.flow.Cancel(r)
}

func (e *endpoint) Forget(context uint64, cause error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.flow.Forget(context, cause)
	e.pushAll()
}
