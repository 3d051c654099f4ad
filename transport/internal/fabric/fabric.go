// Package fabric is what the transports on verbs, libfabric and UCX have in common: all but the calls to the library.
//
// It carries package flow's streams over a [Device]. Short frames are copied into packets. A long frame is announced in
// a packet and moves as bulk, from the sender's buffer into the receiver's, which are registered for just that long
// unless Tutti has mapped them itself.
// The TCP transport runs beside it, to introduce ranks to each other and to tell which have died.
package fabric

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/transport"
	"github.com/tutti/tutti/transport/internal/flow"
)

// A Transport is one rank's [network.Network].
type Transport struct {
	cfg      network.FabricConfig
	traits   Traits
	stop     chan struct{}
	workers  sync.WaitGroup
	sweepDue atomic.Bool // the progress goroutine sets it, and Poll clears it

	mu      sync.Mutex
	device  Device // nil once it has been shut
	broken  error  // and why
	slab    slab
	flow    *flow.Endpoint
	links   []*link // by rank; nil until first used
	greeted []*link // those that are not disconnected
	active  []*link // those with work that flow does not know of
	ended   []*link // those to disconnect
	inbox   transport.Request
	spares  spares
	kept    map[keptKey]*kept
	turn    turn
	moved   bool // since the last Drain
	closing bool
}

// A link is this rank's dealings with one peer.
type link struct {
	*flow.Peer
	greeted      bool // this rank has sent its address
	ready        bool // the peer can take packets
	released     bool // the peer wants nothing more
	disconnected bool // the device is, or is about to be, disconnected
	active       bool // in the list

	sent, taken uint32   // packets of the stream
	held        [][]byte // those that came before their turn
	slots       int      // of the slab, that hold packets on their way
	receipt     kind     // to be sent, if any
	plain       int      // bytes of output that could not go as bulk
	out, in     transfer
}

// Open takes a device over, even if it fails.
func Open(cfg network.FabricConfig, device Device, traits Traits) (network.OpenFabric, error) {
	t := &Transport{
		cfg: cfg, traits: traits, device: device, stop: make(chan struct{}), links: make([]*link, cfg.Size), kept: map[keptKey]*kept{},
		flow: flow.New(flow.Config{Rank: cfg.Rank, Size: cfg.Size, Host: cfg.Site.IP.Name, Peers: cfg.Size, Heard: cfg.Heard}),
	}
	if err := t.slab.open(device, traits.Packet+mostHead); err != nil {
		device.Close()
		return nil, err
	}
	if t.refill(); t.broken != nil {
		return nil, t.broken
	}
	t.inbox.Data = make([]byte, usualControlSize)
	t.expectControl()
	t.workers.Go(t.progress)
	return t, nil
}

func (t *Transport) link(rank int) *link {
	if t.links[rank] == nil {
		t.links[rank] = &link{Peer: t.flow.Peer(rank)}
	}
	return t.links[rank]
}

func (t *Transport) activate(l *link) {
	if !l.active {
		l.active, t.active = true, append(t.active, l)
	}
}

// advance does what can be done for all peers. Unless it is greedy, it leaves bulk that no request wants yet.
func (t *Transport) advance(greedy bool) {
	if t.inbox.Done.Load() {
		t.pollControl()
	}
	t.collect()
	if len(t.active) > 0 {
		for i := 0; i < len(t.active); i++ {
			t.pull(t.active[i], greedy)
			t.push(t.active[i])
		}
		t.active = slices.DeleteFunc(t.active, func(l *link) bool {
			l.active = l.in.stage != idle || l.out.stage != idle || l.receipt != 0 || len(l.held) > 0
			return !l.active
		})
	}
	t.pushAll()
}

// sweep attends to all peers, whether or not a request waits for them.
func (t *Transport) sweep() {
	t.flow.WatchAwaited()
	t.advance(true)
}

// unlock first disconnects the links that have ended, so that no failed request's buffer is still in the device's hands.
func (t *Transport) unlock() {
	if len(t.ended) > 0 {
		t.disconnectEnded()
	}
	t.mu.Unlock()
}

// Send starts a send. Failure is reported in the request.
func (t *Transport) Send(r *transport.Request) error {
	t.mu.Lock()
	defer t.unlock()
	l := t.need(r.Peer)
	if l.Send(r); l.Starved() {
		t.collect()
	}
	t.push(l)
	return nil
}

// Receive starts a receive.
func (t *Transport) Receive(r *transport.Request) {
	t.mu.Lock()
	defer t.unlock()
	if r.Peer != network.Any {
		t.need(r.Peer)
	}
	if from := t.flow.Receive(r); from != nil {
		t.push(t.links[from.Rank])
	}
}

// Poll advances the requests that have been started.
func (t *Transport) Poll() {
	t.mu.Lock()
	if t.sweepDue.Load() {
		t.sweepDue.Store(false)
		t.sweep()
	} else {
		t.advance(false)
	}
	yields := t.turn.isOver()
	if t.unlock(); yields {
		runtime.Gosched()
	}
}

// Drain also takes in messages that nobody has asked for yet. Bulk counts as moving while it is under way, since
// a library may move it only when it is polled.
func (t *Transport) Drain() (moved bool) {
	t.mu.Lock()
	defer t.unlock()
	t.sweep()
	t.flow.PoolUnexpected()
	t.pushAll()
	moved, t.moved = t.moved || len(t.active) > 0, false
	return moved
}

// Cancel takes back a receive that no message has matched.
func (t *Transport) Cancel(r *transport.Request) bool {
	t.mu.Lock()
	defer t.unlock()
	return t.flow.Cancel(r)
}

// Forget drops a context, and fails the peers that wait for this rank in it, now or later.
func (t *Transport) Forget(context uint64, cause error) {
	t.mu.Lock()
	defer t.unlock()
	t.flow.Forget(context, cause)
	t.pushAll()
	t.reclaim(context)
	for _, l := range t.greeted {
		t.unprepare(l)
	}
}

// Watch connects to a rank, and asks it to tell when it leaves a context.
func (t *Transport) Watch(context uint64, rank int) {
	t.mu.Lock()
	defer t.unlock()
	l := t.need(rank)
	l.Watch(context)
	t.push(l)
}

// Tell connects to a rank, and sends it a notice.
func (t *Transport) Tell(n network.Notice) {
	t.mu.Lock()
	defer t.unlock()
	l := t.need(n.Peer)
	l.Tell(n)
	t.push(l)
}

// Gone says whether a rank is known to have left a context.
func (t *Transport) Gone(context uint64, rank int) (failed bool, err error) {
	t.mu.Lock()
	defer t.unlock()
	return t.flow.Gone(context, rank)
}
