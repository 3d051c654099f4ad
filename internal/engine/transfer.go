package engine

import (
	"context"
	"errors"

	"github.com/tutti/tutti/internal/engine/p2p"
	"github.com/tutti/tutti/internal/engine/profile"
	"github.com/tutti/tutti/internal/kernel/element"
)

// A Transfer is what a [Request] for messages has in place of work. The goroutine that uses the communicator advances it.
type Transfer struct {
	p2p.Batch
	Name    string        // of the call, for errors and profiles
	Element *element.Info // of the buffers
	Invalid error         // why it can never start

	running bool
	err     error // of the last run
	arrived bool  // the last run has received a message
}

// PrepareTransfer returns a request that has yet to be started.
func (c *Comm) PrepareTransfer(t *Transfer) *Request { return &Request{comm: c, transfer: t} }

// Transfer returns the request's, or nil if it has work.
func (r *Request) Transfer() *Transfer { return r.transfer }

// Received describes the message of a lone receive that has finished, as [Comm.Exchange] does.
func (r *Request) Received() (m p2p.Message, length int, ok bool) {
	if t := r.transfer; t != nil && t.arrived {
		length = r.comm.messages.Received(&t.Batch, &m)
		return m, length, true
	}
	return m, 0, false
}

func (t *Transfer) isDone(c *Comm) bool { return !t.running || t.IsOver() || c.isBroken() }

func (t *Transfer) start(c *Comm) error {
	if t.Invalid != nil {
		return t.Invalid
	}
	if t.running && t.finish(context.Background(), c) != nil { // the last run is done, but nobody has asked how it went
		return c.unusable
	}
	if c.process.Observed() {
		defer t.record(c, profile.Now())
	}
	if err := c.startMessages(&t.Batch); err != nil {
		return err
	}
	c.messages.Detach(&t.Batch)
	t.running, t.arrived, t.err = true, false, nil
	return nil
}

func (t *Transfer) record(c *Comm, start profile.Time) {
	if t.Neighborhood {
		c.recordNeighborhood(&t.Batch, start)
	} else if c.process.RecordsCalls() {
		c.recordMessages(t.Name, start)
	}
}

func (t *Transfer) test(c *Comm) (done bool) {
	if !t.running || errors.Is(c.unusable, errBusy) {
		return !t.running
	}
	if c.process.RecordsCalls() {
		defer c.recordMessages("test", profile.Now())
	}
	if c.unusable == nil && !t.IsOver() {
		if over, err := c.testMessages(&t.Batch); !over && err == nil {
			return false
		}
	}
	_ = t.finish(context.Background(), c) // it is kept for wait
	return true
}

func (t *Transfer) wait(ctx context.Context, c *Comm) error {
	switch {
	case !t.running:
		return t.err
	case errors.Is(c.unusable, errBusy):
		return c.Explain("wait", errBusy)
	case c.process.RecordsCalls():
		defer c.recordMessages("wait", profile.Now())
	}
	return t.finish(ctx, c)
}

func (t *Transfer) finish(ctx context.Context, c *Comm) error {
	err := c.unusable
	if err == nil {
		err = c.finishMessages(ctx, &t.Batch)
	} else if t.IsOver() && c.messages.Finish(ctx, &t.Batch) == nil { // it was done before the communicator broke
		err = nil
	}
	if t.running, t.arrived = false, err == nil && t.IsReceive(); err != nil {
		t.err = c.Explain(t.Name, err)
	}
	return t.err
}
