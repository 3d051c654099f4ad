package engine

import (
	"context"
	"errors"
	"time"

	"github.com/tutti/tutti/internal/engine/p2p"
	"github.com/tutti/tutti/internal/engine/profile"
)

// ForMessages returns a further view of the communicator, which is good only for sends and receives over Tutti's own
// transports. One goroutine may use it while others use the rest. It needs no closing, and must not outlive c.
func (c *Comm) ForMessages() *Comm {
	return &Comm{core: c.core, rank: c.rank, size: c.size, inRequest: c.inRequest, onlyMessages: true}
}

// Exchange sends out and receives in at the same time. Either may be nil. It sets in's Peer and Tag to those of the
// message, and returns its length. If that exceeds in's Data, the message stays for a later receive. An error in the wait
// breaks the communicator, unless it is a [p2p.Withdrawn].
func (c *Comm) Exchange(ctx context.Context, out, in *p2p.Message) (length int, err error) {
	if c.process.RecordsCalls() {
		name := "sendrecv"
		if out == nil {
			name = "recv"
		} else if in == nil {
			name = "send"
		}
		defer c.recordMessages(name, profile.Now())
	}
	return c.ExchangeOwn(ctx, out, in)
}

// ExchangeOwn is Exchange for Tutti's own ends.
func (c *Comm) ExchangeOwn(ctx context.Context, out, in *p2p.Message) (length int, err error) {
	b := c.Batch()
	if out != nil {
		b.Add(p2p.Send, *out)
	}
	if in != nil {
		b.Add(p2p.Receive, *in)
	}
	if err = c.runMessages(ctx, b); err == nil && in != nil {
		length = c.messages.Received(b, in)
	}
	b.Clear()
	return length, err
}

// Batch returns the messages of the next blocking call, to be filled in. The communicator must be usable.
func (c *Comm) Batch() *p2p.Batch { return &c.batch }

// RunNeighborhood makes the call that is in the Batch.
func (c *Comm) RunNeighborhood(ctx context.Context) error {
	b := c.Batch()
	defer b.Clear()
	if c.process.Observed() {
		defer c.recordNeighborhood(b, profile.Now())
	}
	return c.runMessages(ctx, b)
}

// Probe waits for a message that m would match, and describes it as Exchange does. The message stays.
func (c *Comm) Probe(ctx context.Context, m *p2p.Message) (length int, err error) {
	if c.process.RecordsCalls() {
		defer c.recordMessages("probe", profile.Now())
	}
	b := c.Batch()
	defer b.Clear()
	b.Add(p2p.Probe, *m)
	if err = c.runMessages(ctx, b); err == nil {
		length = c.messages.Received(b, m)
	}
	return length, err
}

// Iprobe is Probe without the wait.
func (c *Comm) Iprobe(m *p2p.Message) (length int, found bool, err error) {
	if c.process.RecordsCalls() {
		defer c.recordMessages("iprobe", profile.Now())
	}
	b := c.Batch()
	defer b.Clear()
	if b.Add(p2p.Probe, *m); m.Peer != c.probed {
		b.Recheck()
	}
	c.probed = m.Peer
	if err := c.startMessages(b); err != nil {
		return 0, false, err
	}
	if over, err := c.testMessages(b); err != nil || !over && c.messages.Cancel(b) {
		return 0, false, err
	}
	if err := c.finishMessages(context.Background(), b); err != nil { // a probe that has matched needs nothing more
		return 0, false, err
	}
	return c.messages.Received(b, m), true, nil
}

func (c *Comm) runMessages(ctx context.Context, b *p2p.Batch) error {
	if err := c.startMessages(b); err != nil {
		return err
	}
	return c.finishMessages(ctx, b)
}

func (c *Comm) startMessages(b *p2p.Batch) error {
	switch {
	case c.inRequest:
		return errInRequest
	case c.transport == nil:
		return c.process.NoTransport()
	case c.group.Failed():
		return c.Fail(c.group.Check(nil))
	case c.messages == nil:
		c.messages = &p2p.Endpoint{
			Process: c.process, Transport: c.transport, Context: c.id, NeighborContext: c.id | neighborhood,
			Members: c.members, Rank: c.rank, Group: c.group, History: &c.history, Policy: c.process.Polling(c.process.Node.Policy),
			Shared: c.onlyMessages, Blocked: c.checkShrinking,
		}
	}
	begun, err := c.messages.Start(b)
	if err != nil && begun {
		return c.Fail(err)
	}
	return err
}

// testMessages reports whether finishMessages would return at once. If not, it gives way to whoever needs this CPU.
func (c *Comm) testMessages(b *p2p.Batch) (over bool, err error) {
	if over, err = c.messages.Test(b); err != nil {
		return false, c.Fail(err)
	}
	if policy := &c.messages.Policy; !over && (policy.Crowded || policy.Goroutines || !c.queue.IsIdle()) {
		c.giveWay()
	}
	return over, nil
}

func (c *Comm) finishMessages(ctx context.Context, b *p2p.Batch) error {
	c.unusable = errBusy
	err := c.messages.Finish(ctx, b)
	if c.unusable = nil; err == nil {
		return nil
	}
	if _, harmless := errors.AsType[p2p.Withdrawn](err); harmless {
		return err
	}
	return c.Fail(err)
}

// recordMessages enters a call in the profile.
func (c *Comm) recordMessages(name string, start profile.Time) {
	c.process.Profile.Function(name, profile.PointToPoint, 1, profile.Now()-start)
}

// recordNeighborhood enters a call in the statistics too, as MPI counts it among the collectives.
func (c *Comm) recordNeighborhood(b *p2p.Batch, start profile.Time) {
	const name = "neighbor_alltoall"
	if c.process.Stats != nil {
		c.process.Stats.Served(name, b.Bytes(), time.Duration(profile.Now()-start))
	}
	if c.process.RecordsCalls() {
		c.recordCollective(&profile.Call{Name: name, Bytes: b.Bytes(), Root: -1, Start: start, End: profile.Now()})
	}
}
