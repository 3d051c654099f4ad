// Package executor runs plans. A call can be left and taken up again: only Finish waits.
package executor

import (
	"context"
	"slices"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/agree"
	"github.com/tutti/tutti/internal/board"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/kernel"
	"github.com/tutti/tutti/internal/network/scratch"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/transport"
)

// A Config describes one member's side of a communicator.
type Config struct {
	Port          *board.Port // nil without neighbours, or without shared memory
	LongestCached int         // of outputs; longer ones bypass the cache
	History       *agree.History
	Shared        scratch.Source // for the segments that a leader holds; may be nil

	Transport transport.Transport // may be nil on one node
	Context   uint64
	Members   ranks.List // their ranks in the job
	// Await returns when ready, which polls the transport, reports true; or when the call cannot go on.
	Await func(ctx context.Context, ready func() bool) error
}

// An Executor runs one plan at a time. After an error it is good only for Close, and the transport must forget its
// context before the call's buffers are used again.
type Executor struct {
	// The current call.
	plan      *plan.Plan // nil once it is done
	op        *coll.Op
	port      *board.Port // nil if the plan has no messages for it
	iteration int
	next      int  // of the loop's steps, or -1 before the iteration has begun
	streams   bool // the output is too long for the cache
	areas     [][]byte
	gaps      *gaps // nil if its buffers have none

	spareGaps *gaps
	stopped   obstacle // of the last Advance
	cfg       Config
	crossing  *crossing // nil until a plan needs it
	scratch   scratch.Memory
	shared    scratch.Memory // the Held area, where that is long
}

// ErrPanicked is for a caller to fail with when a reduction's function has not returned.
var ErrPanicked = fault.New(fault.ErrBroken, "a call panicked, or its goroutine ended")

// New returns an executor.
func New(cfg Config) *Executor {
	return &Executor{cfg: cfg, areas: make([][]byte, plan.Blocks), shared: scratch.Memory{Source: cfg.Shared}}
}

// Start begins the call that the history has last had added. The plan and the call must stay as they are until it is done.
func (e *Executor) Start(p *plan.Plan, call *coll.Call) error {
	e.plan, e.op, e.iteration, e.next, e.port = p, &call.Op, 0, -1, nil
	e.areas[plan.Src], e.areas[plan.Dst] = call.Src.Bytes, call.Dst.Bytes
	if call.Src.Blocks != nil || call.Dst.Blocks != nil {
		e.areas = plan.Bind(e.areas[:plan.Blocks], call, e.cfg.Members.Len())
	}
	if e.gaps != nil {
		e.gaps.begin(p, call, e.cfg.Port != nil && e.cfg.Port.SingleCopy())
	}
	replacesInput := call.InPlace && len(call.Src.Bytes) >= p.Output // whose lines have just been read into the cache
	e.streams = p.Output > e.cfg.LongestCached && !replacesInput
	if p.Scratch > 0 || p.Segments > 0 {
		if err := e.reserve(); err != nil {
			return err
		}
	}
	if p.Numbers > 0 && e.cfg.Port != nil {
		e.port = e.cfg.Port
		e.port.Begin(p)
	}
	return nil
}

// leastShared is the length from which a leader holds its segments in shared memory, if it hands them on. The network
// then works on the very bytes that the leader lends. Below it, the copy that this saves does not pay for the mappings.
const leastShared = 64 << 10

func lendsHeld(s plan.Step) bool {
	return s.Verb == plan.Post && s.A.Area == plan.Held && s.Loan != plan.NoLoan
}

func (e *Executor) reserve() (err error) {
	const line = 64
	own, inbox, held := e.plan.Room()
	own, inbox = plan.DivideUp(own, line)*line, plan.DivideUp(inbox, line)*line
	isShared := held >= leastShared && slices.ContainsFunc(e.plan.Loop, lendsHeld)
	if isShared {
		if e.areas[plan.Held], err = e.shared.Reserve(held); err != nil {
			return err
		}
		held = 0
	}
	room, err := e.scratch.Reserve(own + inbox + held)
	if err != nil {
		return err
	}
	if e.areas[plan.Scratch], e.areas[plan.Inbox] = room[:own], room[own:][:inbox]; !isShared {
		e.areas[plan.Held] = room[own+inbox:]
	}
	if e.plan.Segments > 0 && e.crossing == nil {
		e.crossing = newCrossing(e)
	}
	return nil
}

// An obstacle is what a call cannot go on without.
type obstacle int

const (
	none obstacle = iota
	neighbour
	message
)

// Advance does all that it can without waiting, and reports whether the call is done.
func (e *Executor) Advance() (done bool, err error) {
	if e.isCrossing() {
		e.cfg.Transport.Poll()
	}
	e.stopped, err = e.advance()
	return e.stopped == none && err == nil, err
}

// Position returns a value that changes whenever the current call gets on.
func (e *Executor) Position() (at [3]int) {
	if at[0], at[1] = e.iteration, e.next; e.crossing != nil {
		at[2] = e.crossing.left
	}
	return at
}

// Check follows an Advance that is not done. It returns the rank in the job that the call waits for, and an error if
// that is a neighbour which will never do its part. It is too slow to follow every Advance.
func (e *Executor) Check() (awaited int, err error) {
	if e.stopped == neighbour {
		return e.port.Awaited(), e.port.Check()
	}
	return agree.FirstNeeded(e.Needs(nil)), nil
}

// Finish returns when the call is done.
func (e *Executor) Finish(ctx context.Context) error {
	for {
		o, err := e.advance()
		switch {
		case o == none || err != nil:
			return err
		case o == message:
			err = e.cfg.Await(ctx, e.crossing.isReady)
		case e.isCrossing():
			err = e.port.Await(ctx, e.crossing.isReady)
		default:
			err = e.port.Await(ctx, nil)
		}
		if err != nil {
			return err
		}
	}
}

func (e *Executor) isCrossing() bool { return e.crossing != nil && e.crossing.left > 0 }

func (e *Executor) advance() (obstacle, error) {
	p := e.plan
	for p != nil {
		if p.Segments > 0 {
			if o, err := e.cross(); o != none || err != nil {
				return o, err
			}
		}
		if e.iteration == p.Iterations {
			return e.end()
		}
		for e.next = max(e.next, 0); e.next < len(p.Loop); e.next++ {
			if !e.perform(&p.Loop[e.next]) {
				return neighbour, e.port.Err()
			}
		}
		if e.iteration, e.next = e.iteration+1, -1; e.isCrossing() && len(p.Loop) > 0 {
			e.cfg.Transport.Poll()
		}
	}
	return none, nil
}

// cross advances the network. Between iterations it holds the loop up for a segment that is due, and starts the next.
func (e *Executor) cross() (obstacle, error) {
	if err := e.crossing.run(); err != nil || e.next >= 0 {
		return none, err
	}
	due, segment := e.plan.Due(e.iteration)
	switch {
	case e.isCrossing() && (due || e.iteration == e.plan.Iterations):
		return message, nil
	case segment >= 0:
		return none, e.crossing.start(segment)
	}
	return none, nil
}

func (e *Executor) end() (obstacle, error) {
	if e.port != nil && !e.port.End() {
		return neighbour, e.port.Err()
	}
	if e.gaps != nil {
		e.gaps.end()
		e.gaps = nil
	}
	clear(e.areas[:plan.Scratch])
	if len(e.areas) > int(plan.Blocks) {
		clear(e.areas[plan.Blocks:])
		e.areas = e.areas[:plan.Blocks]
	}
	e.plan = nil
	e.scratch.Trim()
	e.shared.Trim()
	return none, nil
}

// perform reports whether it has done a step's part in the current iteration.
func (e *Executor) perform(s *plan.Step) bool {
	message, round := e.iteration*e.plan.Numbers+int(s.Number), e.iteration-s.Lag
	n, active := s.In(round)
	switch {
	case s.Verb == plan.Release:
		if e.port != nil {
			e.port.Release(message)
		}
		return true
	case !active:
		return true
	}
	switch s.Verb {
	case plan.Post:
		return e.port.Post(message, s, e.bytes(&s.A, round, n), e.converter(s.A.Area))
	case plan.Take:
		e.areas[s.To.Area], active = e.port.Take(message, s, n)
	case plan.Fetch:
		return e.port.Fetch(message, s, e.bytes(&s.To, round, n), e.mover(s))
	case plan.Copy:
		e.mover(s)(e.bytes(&s.To, round, n), e.bytes(&s.A, round, n))
	default:
		plan.Apply(e.op, e.bytes(&s.To, round, n), e.bytes(&s.A, round, n), e.bytes(&s.B, round, n))
	}
	return active
}

func (e *Executor) bytes(p *plan.Place, round, n int) []byte {
	if n == 0 {
		return nil
	}
	return e.areas[p.Area][p.In(round, &e.plan.Crossing):][:n]
}

// converter returns how to copy from or to an area that is only room, or else nil.
func (e *Executor) converter(a plan.Area) func(dst, src []byte) {
	if g := e.gaps; g != nil && g.direct && a <= plan.Dst && g.sides[a].Pack != nil {
		return g.move
	}
	return nil
}

func (e *Executor) mover(s *plan.Step) func(dst, src []byte) {
	if e.gaps != nil && (e.converter(s.To.Area) != nil || s.Verb == plan.Copy && e.converter(s.A.Area) != nil) {
		return e.gaps.move
	}
	if e.streams && s.To.Area.IsCalls() {
		return kernel.Stream
	}
	return kernel.Copy
}

// Abandon gives up the current call. Its communicator must have been told of the failure.
func (e *Executor) Abandon() {
	if e.cfg.Port != nil {
		e.cfg.Port.Abandon()
	}
}

// Close frees the scratch, which the transport must be done with.
func (e *Executor) Close() {
	e.scratch.Free()
	e.shared.Free()
}
