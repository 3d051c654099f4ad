// Package process is what all the communicators of a rank share: its settings, its node, its transports and its log.
package process

import (
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tutti/tutti/internal/agree"
	"github.com/tutti/tutti/internal/board"
	"github.com/tutti/tutti/internal/engine/profile"
	"github.com/tutti/tutti/internal/engine/stats"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/internal/network/netselect"
	"github.com/tutti/tutti/internal/network/scratch"
	"github.com/tutti/tutti/internal/node"
	"github.com/tutti/tutti/internal/node/stall"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/internal/wait"
	"github.com/tutti/tutti/transport"
)

// A Process is one rank. Package startup fills it in.
type Process struct {
	Config
	Stats   *stats.Counter    // nil unless asked for
	Profile *profile.Recorder // likewise
	Callers profile.Callers
	Stalls  stall.Reporter

	Node  *node.Node
	Space *board.Space
	Nodes *ranks.Layout // of the job; nil while it starts
	Hosts []string      // by node

	OverHost, OverShm bool               // those transports are on
	Transport         network.Transport  // all of Tutti's own that are on, or nil
	Network           *netselect.Network // its part between nodes, or nil
	Notices           agree.Inbox        // from that network
	Background        wait.Policy        // for requests, which must not call the host
	FailedToStart     bool

	NamedWorld atomic.Bool   // a host's communicator has been given that name
	FellBack   sync.Once     // reports that shared memory has run out
	Serial     atomic.Uint64 // counts the communicators that this rank has made an id for
	Setbacks   atomic.Uint64 // counts its Shrinks, and its failures other than mismatches

	shrinks shrinks
	comms   atomic.Int64 // those that are open; the rank leaves the job with the last
	holds   atomic.Int64 // on the segment: one until the rank leaves, and one for each buffer
}

// New returns a rank that has yet to join its job.
func New(cfg Config) *Process {
	p := &Process{Config: cfg, OverHost: cfg.Uses("host"), OverShm: cfg.Uses("shm")}
	if cfg.Settings.Stats || cfg.Counting {
		p.Stats = new(stats.Counter)
	}
	p.Stalls = stall.Reporter{Rank: cfg.Rank, HostOf: p.hostOf, After: cfg.Settings.StallWarning, Say: func(text string) { p.Say(Stall, "%s", text) }}
	p.shrinks.held, p.shrinks.heard, p.shrinks.asked = map[uint64]bool{}, map[int]uint64{}, map[int]bool{}
	p.holds.Store(1)
	return p
}

// RecordsCalls reports whether there is a profile, and the engine enters the calls in it.
func (p *Process) RecordsCalls() bool {
	return p.Profile != nil && (p.Host == nil || p.Host.Describe == nil)
}

// Observed reports whether the engine notes each call, in the statistics or in the profile.
func (p *Process) Observed() bool { return p.Stats != nil || p.RecordsCalls() }

// Blame returns an error of the given kind that says what a rank of the job did.
func (p *Process) Blame(rank int, kind error, format string, args ...any) error {
	return &fault.RankError{Rank: rank, Host: p.hostOf(rank), Err: fault.New(kind, format, args...)}
}

func (p *Process) hostOf(rank int) string {
	if p.Nodes == nil { // the job is starting, and only neighbours have met
		return p.Node.Host
	}
	return p.Hosts[p.Nodes.Node(rank)]
}

// TransportOr returns that of a communicator, given the host's for it. It returns nil if none is on.
func (p *Process) TransportOr(hostTransport transport.Transport) transport.Transport {
	switch {
	case p.OverHost:
		return hostTransport
	case p.Transport == nil:
		return nil
	}
	return p.Transport
}

// Polling returns a policy as it is for a wait that polls the transport.
func (p *Process) Polling(policy wait.Policy) wait.Policy {
	policy.Costly = p.Network != nil && !p.Network.OnFabric()
	return policy
}

// NoTransport is the error for a call that needs one.
func (p *Process) NoTransport() error {
	return fault.Argument("no transport is on; add shm to TUTTI_TRANSPORT=%s", strings.Join(p.Settings.Transports, ","))
}

// CheckNeighbours returns an error if a member of a group has failed, or has closed though a message needs it.
// Of members on other nodes, the transport tells.
func (p *Process) CheckNeighbours(g *node.Group, needs func(rank int) bool) error {
	return g.Check(func(member int) bool {
		// What a rank has sent through a network may still be on its way when it closes.
		return g.Dead(member) || p.OverShm && needs(g.JobRank(member))
	})
}

// Alloc returns n > 0 zeroed bytes that other ranks can read in place. They outlive all communicators.
func (p *Process) Alloc(n int) ([]byte, error) {
	mem, err := p.Node.Buffers.Alloc(n)
	if err != nil {
		return nil, err
	}
	if p.holds.Add(1); p.Network != nil {
		scratch.Enter(mem)
	}
	return mem, nil
}

// Free releases a buffer from Alloc.
func (p *Process) Free(mem []byte) error {
	scratch.Leave(mem)
	if err := p.Node.Buffers.Free(mem); err != nil {
		return err
	}
	return p.release()
}

func (p *Process) release() error {
	if p.holds.Add(-1) > 0 {
		return nil
	}
	return p.Node.Segment.Close()
}
