package engine

import (
	"context"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/kernel/element"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/plan/executor"
)

// Call returns the call that Run makes next, to be filled in. It is zero at first. The communicator must be usable.
func (c *Comm) Call() *coll.Call { return &c.call }

// Blocks returns one of two lists for the Call's buffers. It has an entry for each rank or, if that is a Neighbor call, for each edge.
func (c *Comm) Blocks(which int) [][]byte {
	if c.blocks[which] == nil {
		c.blocks[which] = make([][]byte, max(c.size, c.Degree()))
	}
	if c.call.Kind == plan.Neighbor {
		return c.blocks[which][:c.Degree()]
	}
	return c.blocks[which][:c.size]
}

// UseGaps says what the Call's buffers stand for. Run must follow.
func (c *Comm) UseGaps(src, dst executor.Gapped) { c.executor.UseGaps(src, dst) }

// Discard clears the Call.
func (c *Comm) Discard() { c.call = coll.Call{} }

// Run makes the Call.
func (c *Comm) Run(ctx context.Context) error {
	if c.process.Observed() {
		return c.runObserved(ctx, c.call.Kind.String())
	}
	return c.run(ctx, false)
}

// RunAs is Run for a host that has its own name for the collective. Name is called only if calls are observed.
func (c *Comm) RunAs(ctx context.Context, name func() string) error {
	if c.process.Observed() {
		return c.runObserved(ctx, name())
	}
	return c.run(ctx, false)
}

// RunOwn makes a call for Tutti's own ends.
func (c *Comm) RunOwn(ctx context.Context, call coll.Call) error {
	if err := c.Usable(); err != nil {
		return err
	}
	c.call = call
	return c.run(ctx, true)
}

// Allgather is an own call that returns each rank's value, which must hold no pointers.
func Allgather[T any](ctx context.Context, c *Comm, value T) ([]T, error) {
	values := make([]T, c.size)
	values[c.rank] = value
	all, own := coll.Buffer{Bytes: element.Bytes(values)}, coll.Buffer{Bytes: element.Bytes(values[c.rank:][:1])}
	return values, c.RunOwn(ctx, coll.Call{Kind: coll.Allgather, InPlace: true, Dst: all, Src: own})
}

func (c *Comm) run(ctx context.Context, own bool) error {
	if c.queue != nil { // a call comes after all requests
		if err := c.catchUp(ctx); err != nil {
			c.Discard()
			return err
		}
	}
	err := executor.ErrPanicked
	c.unusable = errBusy
	defer c.conclude(&err)
	for {
		var started bool
		if started, err = c.startPart(own); !started {
			return err
		}
		err = executor.ErrPanicked
		if err = c.executor.Finish(ctx); err != nil {
			return err
		}
	}
}

// A part is one of the plans that a Call takes. Most take only the main one.
type part uint8

const (
	noPart  part = iota
	linking      // the first exchange with neighbours tells them which edge is which
	mainPart
	checking // under TUTTI_CHECK a barrier follows, so that a rank that has only sent learns of a mismatch at once
)

// startPart starts the Call's next part, if it has another.
func (c *Comm) startPart(own bool) (started bool, err error) {
	call := &c.call
	switch {
	case c.part == noPart && call.Kind == plan.Neighbor && c.links != nil:
		c.part, call = linking, c.links.call(c.size)
		c.history.Add(call, true)
	case c.part < mainPart:
		if c.part == linking {
			c.links.enter()
			c.links = nil
		}
		c.part = mainPart
		if c.history.Add(call, own); call.Kind == plan.Neighbor {
			if err := c.checkLoops(); err != nil {
				return false, err
			}
		}
	case c.part == mainPart && c.process.Settings.Check:
		c.part, call = checking, new(coll.Call)
		c.ran = new(*c.ran) // whose memory the barrier's may take
	default:
		return false, nil
	}
	p := c.planner.For(call)
	if c.part == mainPart {
		c.ran = p
	}
	err = c.executor.Start(&p.Plan, call)
	return err == nil, err
}

func (c *Comm) catchUp(ctx context.Context) error {
	if err := c.awaitRequests(ctx, c.queue.IsIdle); err != nil {
		return err
	}
	return c.requestsFailure()
}

// conclude ends a call, however it has gone.
func (c *Comm) conclude(err *error) {
	if c.unusable, c.part = nil, noPart; *err != nil {
		_ = c.Fail(*err)
		c.executor.Abandon()
	}
	c.Discard()
}

// Algorithm names what the last collective ran.
func (c *Comm) Algorithm() string { return c.ran.Algorithm() }
