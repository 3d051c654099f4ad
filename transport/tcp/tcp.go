// Package tcp is the transport between nodes that have nothing better. Each pair of ranks that talks has one
// connection, which opens on first use.
//
// Goroutines make the connections, but the rank that calls Poll moves the data, on sockets that Go's poller does not
// know. A progress goroutine polls for a rank that has stopped calling. docs/networks.md has the protocol.
package tcp

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/internal/network/dial"
	"github.com/tutti/tutti/transport"
	"github.com/tutti/tutti/transport/internal/flow"
)

// Component is the TCP transport.
var Component transport.Component = network.TCP{Open: open}

// An endpoint is one rank's [network.Network].
type endpoint struct {
	cfg      network.TCPConfig
	listener *dial.Listener
	poller   poller
	ctx      context.Context // ends with Close
	cancel   context.CancelFunc
	workers  sync.WaitGroup // the progress goroutine, and those that make connections
	sweepDue atomic.Bool    // the progress goroutine sets it, and Poll clears it
	sleepers atomic.Int32   // goroutines in Sleep

	mu      sync.Mutex
	flow    *flow.Endpoint
	links   []*link // by rank; nil until first used
	moved   bool    // since the last Drain
	vectors vectors
	scratch [scratchSize]byte
}

// A link is this rank's dealings with one peer.
type link struct {
	*flow.Peer
	dialed bool
	chosen bool   // a connection is, or has been, the one
	socket socket // none until the peer has agreed to that, and again when it has ended
	route  string
}

func open(cfg network.TCPConfig) (network.Listening, error) {
	cfg.Silence = cmp.Or(cfg.Silence, 30*time.Second)
	if cfg.Warn == nil {
		cfg.Warn = func(string) {}
	}
	t := &endpoint{
		cfg:   cfg,
		flow:  flow.New(flow.Config{Rank: cfg.Rank, Size: cfg.Size, Host: cfg.Host.Name, Peers: cfg.Size, Heard: cfg.Heard}),
		links: make([]*link, cfg.Size),
	}
	var err error
	if t.listener, err = cfg.Host.Listen(t.identity()); err != nil {
		return nil, err
	}
	if err := t.poller.open(); err != nil {
		t.listener.Close()
		return nil, err
	}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	t.workers.Go(t.accept)
	t.workers.Go(t.progress)
	return t, nil
}

// Port returns the port on which this rank listens.
func (t *endpoint) Port() int { return t.listener.Port() }

// Route says which interface and addresses carry the messages to a rank, or returns "" before the first.
func (t *endpoint) Route(rank int) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.link(rank).route
}

func (t *endpoint) link(rank int) *link {
	if t.links[rank] == nil {
		t.links[rank] = &link{Peer: t.flow.Peer(rank), socket: none}
	}
	return t.links[rank]
}

// Send starts a send. Failure is reported in the request.
func (t *endpoint) Send(r *transport.Request) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.need(r.Peer)
	if l.Send(r); l.Starved() {
		t.pull(l, false)
	}
	t.push(l)
	return nil
}

// Receive starts a receive.
func (t *endpoint) Receive(r *transport.Request) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r.Peer != network.Any {
		t.need(r.Peer)
	}
	if from := t.flow.Receive(r); from != nil {
		t.push(t.links[from.Rank])
	}
}

// Poll advances the requests that have been started.
func (t *endpoint) Poll() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sweepDue.Load() {
		t.sweepDue.Store(false)
		t.sweep()
	} else {
		t.pullWanted()
	}
	t.pushAll()
}

// Drain also takes in messages that nobody has asked for yet. It reports whether anything has moved since the last
// Drain, in any call, so that a rank does not fall asleep in the middle of a long message.
func (t *endpoint) Drain() (moved bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sweep()
	t.flow.PoolUnexpected()
	t.pushAll()
	moved, t.moved = t.moved, false
	return moved
}

// Cancel takes back a receive that no message has matched.
func (t *endpoint) Cancel(r *transport.Request) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.flow.Cancel(r)
}

// Forget drops a context, and fails the peers that wait for this rank in it, now or later.
func (t *endpoint) Forget(context uint64, cause error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.flow.Forget(context, cause)
	t.pushAll()
}

// Watch connects to a rank, and asks it to tell when it leaves a context.
func (t *endpoint) Watch(context uint64, rank int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.need(rank)
	l.Watch(context)
	t.push(l)
}

// Tell connects to a rank, and sends it a notice.
func (t *endpoint) Tell(n network.Notice) {
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.need(n.Peer)
	l.Tell(n)
	t.push(l)
}

// Gone says whether a rank is known to have left a context. It makes no system call.
func (t *endpoint) Gone(context uint64, rank int) (failed bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.flow.Gone(context, rank)
}
