package engine

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/tutti/tutti/internal/agree"
	"github.com/tutti/tutti/internal/wait"
)

// waitAs sets how collectives wait.
func (c *core) waitAs(policy wait.Policy) {
	policy.Observer = &c.stalls
	policy.Drowsy = policy.Crowded && !policy.Goroutines && len(c.group.Members) < c.history.Size
	c.group.Policy, c.polling = policy, c.process.Polling(policy)
}

// awaitMessages waits for those of a collective.
func (c *core) awaitMessages(ctx context.Context, ready func() bool) error {
	return c.polling.Until(ctx, c.group.Mail(c.group.Rank), ready, c.checkNeighbours, func() int { return agree.FirstNeeded(c.needs) })
}

// checkNeighbours returns an error if a collective's messages wait for one that has gone.
func (c *core) checkNeighbours() error {
	c.needs = c.executor.Needs(c.needs[:0])
	return c.process.CheckNeighbours(c.group, func(rank int) bool {
		return slices.ContainsFunc(c.needs, func(n agree.Need) bool { return n.Rank == rank })
	})
}

// pollNeeds is for an [agree.Watch].
func (c *core) pollNeeds() []agree.Need {
	if c.needs = c.executor.Needs(c.needs[:0]); len(c.needs) > 0 {
		c.transport.Poll()
		c.needs = c.executor.Needs(c.needs[:0])
	}
	return c.needs
}

// giveWay is for a rank that polls. It lets the host, a request's work and other ranks have their turn on its CPU.
func (c *Comm) giveWay() {
	p := c.process
	if p.Host != nil && p.Host.Progress != nil {
		p.Host.Progress()
	}
	c.queue.Nudge()
	p.Node.Policy.Yield()
}

// awaitRequests waits until so many have ended that over reports true.
func (c *Comm) awaitRequests(ctx context.Context, over func() bool) error {
	p := c.process
	c.unusable = errBusy
	if !over() && !p.Node.Policy.Guest {
		runtime.Gosched() // short work ends in its first turn, which spares the timer and the channels
	}
	if over() {
		c.unusable = nil
		return nil
	}
	start, stalled := time.Now(), false
	err := c.queue.Await(ctx, over, func() time.Duration {
		// Work that waits for a peer has said so itself by now.
		if !stalled && time.Since(start) > p.Settings.StallWarning+time.Second && p.Node.Status(p.Node.Rank).Now == 0 {
			stalled = true
			p.ReportStall("a request whose work is in no call; it must use the communicator that it is given, and no other")
		}
		return c.tendHost()
	})
	if err != nil {
		return c.Fail(fmt.Errorf("%w while waiting for a request", err))
	}
	c.unusable = nil
	return nil
}

// tendHost keeps the host moving while the rank waits for a request's work, and returns how soon to call it again.
func (c *Comm) tendHost() time.Duration {
	switch host := c.process.Host; {
	case host == nil:
		return time.Second
	case host.Progress == nil:
		return 20 * time.Millisecond // since a host's context has no channel
	default:
		host.Progress()
		return 50 * time.Microsecond
	}
}

// requestsFailure breaks the communicator if a request has broken the one that it was given.
func (c *Comm) requestsFailure() error {
	if err := c.queue.Refusal(); err != nil {
		return c.Fail(err)
	}
	return nil
}
