package engine

import (
	"context"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/kernel/element"
	"github.com/tutti/tutti/internal/plan/executor"
	"github.com/tutti/tutti/internal/plan/planner"
)

// Call returns the call that Run makes next, to be filled in. It is zero at first. The communicator must be usable.
func (c *Comm) Call() *coll.Call { return &c.call }

// Blocks returns one of two lists, with an entry for each rank, for the Call's buffers.
func (c *Comm) Blocks(which int) [][]byte {
	if c.blocks[which] == nil {
		c.blocks[which] = make([][]byte, c.size)
	}
	return c.blocks[which]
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
	c.history.Add(&c.call, own)
	plan := c.planner.For(&c.call)
	if c.ran, err = plan, c.execute(ctx, plan, &c.call); err == nil && c.process.Settings.Check {
		// A rank that has only sent then learns of a mismatch at once.
		barrier := new(coll.Call)
		c.ran = new(*plan) // whose memory the barrier's may take
		err = c.execute(ctx, c.planner.For(barrier), barrier)
	}
	return err
}

func (c *Comm) catchUp(ctx context.Context) error {
	if err := c.awaitRequests(ctx, c.queue.IsIdle); err != nil {
		return err
	}
	return c.requestsFailure()
}

// conclude ends a call, however it has gone.
func (c *Comm) conclude(err *error) {
	if c.unusable = nil; *err != nil {
		_ = c.Fail(*err)
		c.executor.Abandon()
	}
	c.Discard()
}

func (c *core) execute(ctx context.Context, p *planner.Plan, call *coll.Call) error {
	if err := c.executor.Start(&p.Plan, call); err != nil {
		return err
	}
	return c.executor.Finish(ctx)
}

// Algorithm names what the last collective ran.
func (c *Comm) Algorithm() string { return c.ran.Algorithm() }
