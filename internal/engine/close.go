package engine

import (
	"errors"

	"github.com/tutti/tutti/internal/engine/process"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/network"
)

// Close releases the communicator. It waits for nobody. Its error may be that of a mismatch which no call has returned.
func (c *Comm) Close() error {
	err := c.Release()
	if c != nil && errors.Is(c.unusable, fault.ErrClosed) {
		err = errors.Join(err, c.process.Notices.TakeLate())
	}
	if errors.Is(err, fault.ErrMismatch) && c.process.Host == nil { // a deferred Close would lose it
		c.process.Say(process.Fatal, "%v", c.Explain("close", err))
	}
	return err
}

// OnClose has f run once the communicator has closed. It gets the error that had broken it, if any.
func (c *Comm) OnClose(f func(broken error)) { c.onClose = f }

// Release is Close for a communicator that no program holds. It prints no error.
func (c *Comm) Release() error {
	switch err := c.Usable(); {
	case c == nil || errors.Is(err, fault.ErrClosed):
		return nil
	case c.inRequest:
		return errInRequest
	case errors.Is(err, errBusy):
		return err
	}
	p, err := c.process, c.closeRequests()
	// After a failure elsewhere, the rank may well have left out calls that the others have made here.
	if c.unusable == nil && (c.setbacks == p.Setbacks.Load() || c.group.Failed()) {
		if err = c.agreement.LastLook(); err != nil {
			_ = c.Fail(err)
		}
	}
	if c.isWorld && p.Settings.Stats && p.Rank == 0 {
		for _, line := range p.Stats.Lines() {
			p.Say(process.Fact, "%s", line)
		}
	}
	if c.onClose != nil {
		defer c.onClose(c.unusable)
	}
	stillSending := c.forgotten && p.OverHost && c.SpansNodes() // a host cannot cancel a send
	c.unusable = fault.ErrClosed
	c.forget(nil)
	if c.transport != nil {
		c.transport.Forget(c.id|shrinking, nil)
	}
	p.LetGo(c.id)
	p.Notices.Unsubscribe(c.id | collectives)
	for _, mem := range c.sharedLines {
		err = errors.Join(err, p.Node.Segment.Unmap(mem))
	}
	if !stillSending {
		c.executor.Close()
	}
	if c.port != nil {
		c.port.Close()
	}
	c.group.Close()
	return errors.Join(err, p.CommClosed())
}

var errUnwaited = fault.New(fault.ErrBroken, "it closed the communicator while requests were running; wait for them first")

// closeRequests breaks the communicator if requests other than receives are running. It returns an error that no call has.
func (c *Comm) closeRequests() (err error) {
	if c.unusable == nil && (!c.queue.IsIdle() || c.messages.Sending(network.Any)) {
		err = c.Fail(errUnwaited)
	}
	if c.queue == nil {
		return err
	}
	if c.unusable == nil {
		err = c.requestsFailure()
	}
	c.queue.Close()
	return err
}

// discard breaks and closes a new communicator, if there is one, that this rank's caller will never get. It returns err.
func (c *Comm) discard(err error) error {
	if c != nil {
		_, _ = c.Fail(err), c.Release() // err says more
	}
	return err
}
