// Package flow is the protocol of tagged messages over byte streams: framing, matching, flow control, and word of
// ranks that have left. It does no input or output, and has no lock. A carrier, such as shm or tcp, brings both: it
// writes each Peer's Output to that rank, and gives what it reads to Feed.
//
// Whatever arrives can always be taken in, so a message that nobody wants never blocks those behind it. That is safe
// because a sender has a window of credit with each peer. A message spends credit on its envelope and on as much of
// its data as that covers; the rest waits for the receiver's clear-to-send.
package flow

import (
	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/transport"
)

// Config describes one rank.
type Config struct {
	Rank, Size int // in the job
	Host       string
	Peers      int                  // how many ranks this carrier may serve; the same on all of them
	Heard      func(network.Notice) // may be nil
}

// An Endpoint is one rank's side of all its streams.
type Endpoint struct {
	cfg    Config
	window int
	peers  []*Peer // by rank; nil until first used
	busy   []*Peer

	expected   []*transport.Request // receives without a message, oldest first
	fromAny    int                  // how many of them are from any rank
	unexpected []*arrival           // messages without a receive, oldest first
	unpooled   []*arrival           // those of them that hold up their senders
	pooled     int                  // the cost of the others

	watchers  map[uint64]map[*Peer]*departure // by context, the peers to tell of its end, and those that have told
	forgotten forgotten

	sends    freeList[send]
	arrivals freeList[arrival]
	buffers  buffers
}

// New returns an endpoint that has yet to exchange anything.
func New(cfg Config) *Endpoint {
	return &Endpoint{
		cfg: cfg, window: windowFor(cfg.Peers), peers: make([]*Peer, cfg.Size),
		watchers: map[uint64]map[*Peer]*departure{},
	}
}

// A Peer is the pair of streams to and from one rank, which may be this one.
type Peer struct {
	Rank int
	Host string // for errors; the carrier sets it, unless it is this rank's

	e        *Endpoint
	listed   bool       // in e.busy
	receives int        // that name this peer, or that one of its messages has matched
	gone     *departure // nil while the streams last
	parting  bool       // this rank has said goodbye, and only listens
	out      outbound
	in       inbound
}

// Peer returns a rank's streams.
func (e *Endpoint) Peer(rank int) *Peer {
	if e.peers[rank] == nil {
		e.peers[rank] = &Peer{Rank: rank, Host: e.cfg.Host, e: e, out: outbound{credit: e.window}}
	}
	return e.peers[rank]
}

// Busy returns the peers that have output, or on which a request depends. The list lasts until the next call.
func (e *Endpoint) Busy() []*Peer {
	n := 0
	for _, p := range e.busy { // every poll comes here, and slices.DeleteFunc would cost it calls
		if p.listed = p.needed() || p.out.pending(); p.listed {
			e.busy[n] = p
			n++
		}
	}
	e.busy = e.busy[:n]
	return e.busy
}

// WantsAll reports whether a receive waits for any rank, so that even peers which are not busy are Wanted.
func (e *Endpoint) WantsAll() bool { return e.fromAny > 0 }

// Wanted reports whether input from the peer may advance a request. Other input is best left where it is,
// since a receive that comes in time saves a copy.
func (p *Peer) Wanted() bool { return p.needed() || p.e.WantsAll() }

func (p *Peer) needed() bool { return p.receives > 0 || len(p.out.sends) > 0 }

func (p *Peer) enlist() {
	if !p.listed {
		p.listed, p.e.busy = true, append(p.e.busy, p)
	}
}

func finish(r *transport.Request, err error) {
	r.Err = err
	r.Done.Store(true)
}
