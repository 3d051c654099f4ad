// Package tuned runs collectives over point-to-point messages.
//
// An algorithm is a pure function from a rank, a size and the shape of a call to a schedule of sends, receives,
// reductions and copies. Each has a file of its own, algorithms.go lists them, and defaults.go says which one serves
// which call. See builder.go for how they are written, executor.go for how schedules run, and verifier_test.go for
// what is proved of them.
//
// Costs are those of the slowest rank, with p ranks and n bytes: α is the time of a message, β that of a byte on a
// link, and γ that of reducing a byte. Logarithms are to base 2 unless they name another, and are rounded up.
package tuned

import (
	"context"

	"github.com/tutti/tutti/internal/coll"
	"github.com/tutti/tutti/internal/mpool"
	"github.com/tutti/tutti/internal/transport"
)

// Transport is the part of a [transport.Transport] that a module uses.
type Transport interface {
	Send(*transport.Request) error
	Receive(*transport.Request)
	Poll()
}

// A Config describes one member's side of a communicator.
type Config struct {
	Transport Transport
	Context   uint64 // of all its messages, which all have the tag 0
	Members   []int  // ranks in the job, by rank in the communicator
	Self      int    // an index into Members
	Rules     *Rules // the same on all members
	Ledger    *coll.Ledger

	// Wait blocks until ready, which polls the transport, reports true. It may ask the module what it Needs.
	Wait func(ctx context.Context, m *Module, ready func() bool) error
}

// A Module is a [coll.Module] that can also make a call in the background of other work.
//
// After an error, or a panic in an operation, requests may still be in flight. The caller must make the transport
// forget the context before it uses the call's buffers again or closes the module.
type Module struct {
	executor
	shape   shape // of the current call
	cache   cache
	scratch mpool.Scratch
	isReady func() bool // bound once, since that allocates
}

var _ coll.Module = (*Module)(nil)

// New returns a module. It sends nothing.
func New(cfg Config) *Module {
	m := &Module{
		executor: executor{cfg: cfg},
		cache:    cache{rank: cfg.Self, size: len(cfg.Members), rules: cfg.Rules},
	}
	m.isReady = m.ready
	return m
}

// Run makes a call.
func (m *Module) Run(ctx context.Context, call *coll.Call) error {
	if err := m.Start(call); err != nil {
		return err
	}
	return m.Finish(ctx)
}

// Start begins a call, and does what it can without waiting. The one before must be done. The call's buffers are the
// module's until it is done too, but the Call itself and its lists of blocks are free at once.
func (m *Module) Start(call *coll.Call) error {
	size := len(m.cfg.Members)
	m.shape.describe(call, m.cfg.Self, size)
	p := m.cache.planFor(&m.shape, call)
	memory, err := m.scratch.Reserve(p.scratch + p.inbox)
	if err != nil {
		return err
	}
	m.areas = p.bind(m.areas, call, size, memory[:p.scratch], memory[p.scratch:])
	m.plan, m.op, m.sig = p, call.Op, m.cfg.Ledger.Signature
	m.sig.What |= uint64(p.choice.digest)
	m.started, m.done, m.left = tally{}, tally{}, p.length
	return m.proceed()
}

// Advance polls the transport once, does what it can without waiting, and reports whether the call is done.
func (m *Module) Advance() (done bool, err error) {
	if m.plan != nil && m.ready() {
		err = m.proceed()
	}
	return m.plan == nil, err
}

// Finish returns when the call is done, which it may be already.
func (m *Module) Finish(ctx context.Context) error {
	// Each step forward starts a new wait, so a long call that keeps moving is not taken for a stalled one.
	for m.plan != nil {
		if err := m.cfg.Wait(ctx, m, m.isReady); err != nil {
			return err
		}
		if err := m.proceed(); err != nil {
			return err
		}
	}
	return nil
}

// proceed runs the steps that are ready, and ends the call after the last.
func (m *Module) proceed() error {
	if err := m.run(); err != nil || m.left > 0 {
		return err
	}
	m.plan = nil
	clear(m.areas) // or they would keep the buffers from the collector
	m.scratch.Trim()
	return nil
}

// Algorithm names what the last call ran.
func (m *Module) Algorithm() string {
	if len(m.cache.plans) == 0 {
		return ""
	}
	return m.cache.plans[0].choice.String()
}

// Close releases the module's memory.
func (m *Module) Close() { m.scratch.Free() }
