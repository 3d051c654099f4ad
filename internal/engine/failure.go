package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/tutti/tutti/internal/fault"
)

// ErrNil is the error of a call on a nil communicator.
var ErrNil = fault.Argument("the communicator is nil; Split returns nil for a negative color, as Init does with an error")

var (
	errBusy = fault.Argument("another call on this communicator has not returned; " +
		"one goroutine may use it at a time, so give each its own with Dup")
	errInRequest = fault.Argument("a request's work may only make collective calls on the communicator that it is given; " +
		"messages and neighbourhood calls have requests of their own")
)

// Usable returns the reason, if there is one, why no call can be made now.
func (c *Comm) Usable() error {
	if c == nil {
		return ErrNil
	}
	return c.unusable
}

// isBroken reports whether no call can ever be made again.
func (c *Comm) isBroken() bool { return c.unusable != nil && !errors.Is(c.unusable, errBusy) }

// Check returns an error if the communicator is broken or any of its ranks on this node has gone.
func (c *Comm) Check(ctx context.Context) error {
	if err := errors.Join(c.Usable(), ctx.Err()); err != nil {
		return err
	}
	return c.group.Check(func(int) bool { return true })
}

// Explain says which rank got err, and in what.
func (c *Comm) Explain(what string, err error) error {
	if c == nil {
		return fmt.Errorf("tutti: %s: %w", what, err)
	}
	return fmt.Errorf("tutti: rank %d: %s: %w", c.process.Rank, what, err)
}

// Fail breaks the communicator, here and for all who wait for this rank in it. It returns err.
func (c *Comm) Fail(err error) error {
	if !errors.Is(err, fault.ErrMismatch) {
		c.process.Setbacks.Add(1)
	}
	if c.unusable = err; c.onlyMessages { // the rest is other goroutines' to give up
		c.group.Fail(err)
		c.transport.Forget(c.id, err)
		return err
	}
	if c.forgotten {
		return err
	}
	c.queue.Refuse(err) // or its work might first find the group's report, which keeps only the text
	c.group.Fail(err)
	switch {
	case !c.inRequest:
		c.queue.Stop(c.tendHost)
		c.forget(err)
	case c.transport != nil: // messages are the other goroutine's to give up
		c.transport.Forget(c.id|collectives, err)
	}
	return err
}

// forget makes the transport let go of the communicator's buffers.
func (c *Comm) forget(cause error) {
	if c.transport != nil && !c.forgotten {
		c.transport.Forget(c.id, cause)
		c.transport.Forget(c.id|neighborhood, cause)
		c.transport.Forget(c.id|collectives, cause)
	}
	c.forgotten = true
}

// Abort ends the job. It leaves c alone, which another goroutine may be using.
func (c *Comm) Abort(cause error) {
	c.process.Abort(cause, c.id, c.id|collectives, c.id|neighborhood, c.id|shrinking)
}
