package engine

import (
	"context"
	"errors"

	"github.com/tutti/tutti/internal/engine/p2p"
	"github.com/tutti/tutti/internal/engine/profile"
)

// Exchange sends out and receives in at the same time, as a [p2p.Endpoint] does. An error in the wait breaks the
// communicator, unless it is a [p2p.Withdrawn].
func (c *Comm) Exchange(ctx context.Context, out, in *p2p.Message) (length int, err error) {
	if c.process.RecordsCalls() {
		defer c.recordMessage(out != nil, in != nil, profile.Now())
	}
	return c.ExchangeOwn(ctx, out, in)
}

// ExchangeOwn is Exchange for Tutti's own ends.
func (c *Comm) ExchangeOwn(ctx context.Context, out, in *p2p.Message) (length int, err error) {
	switch {
	case c.inRequest:
		return 0, errInRequest
	case c.transport == nil:
		return 0, c.process.NoTransport()
	case c.group.Failed():
		return 0, c.Fail(c.group.Check(nil))
	case c.messages == nil:
		c.messages = &p2p.Endpoint{
			Process: c.process, Transport: c.transport, Context: c.id, Members: c.members, Rank: c.rank,
			Group: c.group, History: &c.history, Policy: c.process.Polling(c.process.Node.Policy),
		}
	}
	if err := c.messages.Start(out, in); err != nil {
		return 0, err
	}
	c.unusable = errBusy
	length, err = c.messages.Finish(ctx, out, in)
	if _, harmless := errors.AsType[p2p.Withdrawn](err); err != nil && !harmless {
		return 0, c.Fail(err)
	}
	c.unusable = nil
	return length, err
}
