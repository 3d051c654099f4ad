package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/activity"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/transport"
	"github.com/tutti/tutti/internal/wait"
)

// A Message is one half of an Exchange. A receive's Peer and Tag may be transport.Any.
type Message struct {
	Peer, Tag int
	Data      []byte
}

// An exchange is the state of a communicator's Exchange.
type exchange struct {
	send, receive transport.Request
	policy        wait.Policy
	vigil         vigil
}

// Exchange sends out and receives in at the same time; either may be nil. It sets in's Peer and Tag to those of the
// message, and returns its length. If that exceeds in's Data, the message stays for a later receive.
func (c *Comm) Exchange(ctx context.Context, out, in *Message) (length int, err error) {
	x := &c.exchange
	if c.behind {
		return 0, errBehind
	}
	if c.wire == nil {
		return 0, errNoTransport(c.process)
	}
	if c.group.Failed() {
		return 0, c.fail(c.group.Check(nil))
	}
	if c.prepare(&x.send, out) {
		if err := c.wire.Send(&x.send); err != nil {
			return 0, err
		}
	}
	if c.prepare(&x.receive, in) {
		c.wire.Receive(&x.receive)
	}

	c.unusable = errBusy
	if !x.over() {
		err = x.policy.Until(ctx, c.group.Mail(c.group.Rank),
			func() bool { c.wire.Poll(); return x.over() },
			func() error { return c.checkPeers(out, in) },
			func() int { return c.awaited(out, in) })
	}
	if err = cmp.Or(err, failureOf(&x.send), failureOf(&x.receive)); err != nil {
		return 0, c.fail(err)
	}
	c.unusable, x.send.Data, x.receive.Data = nil, nil, nil
	if in == nil {
		return 0, nil
	}
	if in.Tag = x.receive.Tag; in.Peer == transport.Any {
		in.Peer = c.members.Index(x.receive.Peer)
	}
	return x.receive.Length, nil
}

func errNoTransport(p *process) error {
	return fault.Argument("no transport is on; add shm to TUTTI_TRANSPORT=%s", strings.Join(p.cfg.Settings.Transports, ","))
}

func (c *Comm) prepare(r *transport.Request, m *Message) bool {
	if m == nil {
		if !r.Done.Load() {
			r.Done.Store(true)
		}
		return false
	}
	*r = transport.Request{Context: c.id, Peer: m.Peer, Tag: m.Tag, Data: m.Data}
	if m.Peer != transport.Any {
		r.Peer = c.members.At(m.Peer)
	}
	return true
}

func failureOf(r *transport.Request) error {
	if r.Done.Load() {
		return r.Err
	}
	return nil
}

// over reports whether both halves are done, or either has failed.
func (x *exchange) over() bool {
	return x.send.Done.Load() && x.receive.Done.Load() || failureOf(&x.send) != nil || failureOf(&x.receive) != nil
}

// checkPeers returns an error if an unfinished half of an exchange can never finish.
func (c *Comm) checkPeers(out, in *Message) error {
	sending, receiving := !c.exchange.send.Done.Load(), !c.exchange.receive.Done.Load()
	// Only this goroutine can send on this communicator.
	if receiving && !sending && (in.Peer == c.rank || c.size == 1) {
		return fault.New(fault.ErrMismatch, "it waits for a message from itself that it has not sent")
	}
	if receiving && in.Peer == transport.Any {
		if err := c.checkSenders(); err != nil {
			return err
		}
	}
	return c.checkNeighbours(func(rank int) bool {
		return sending && rank == c.members.At(out.Peer) || receiving && in.Peer != transport.Any && rank == c.members.At(in.Peer)
	})
}

// checkSenders returns an error if a rank on another node has failed, or if no rank is left to send a message.
func (c *Comm) checkSenders() (gone error) {
	left, shm := false, c.process.uses("shm")
	for member := range c.group.Members {
		left = left || shm && member != c.group.Self && !c.group.Gone(member)
	}
	for member, rank := range c.members.All() {
		if _, near := slices.BinarySearch(c.group.Ranks, rank); near && shm || member == c.rank {
			continue
		}
		c.process.network.Watch(c.id, rank)
		failed, err := c.process.network.Gone(c.id, rank)
		if failed {
			return err
		}
		left, gone = left || err == nil, cmp.Or(gone, err)
	}
	if left {
		return nil
	}
	return cmp.Or(c.group.Check(func(int) bool { return true }), gone)
}

// awaited returns the rank that an unfinished exchange waits for, and tells the vigil why.
func (c *Comm) awaited(out, in *Message) int {
	x, kind, m := &c.exchange, activity.Receive, in
	if in == nil || !x.send.Done.Load() {
		kind, m = activity.Send, out
	}
	if x.vigil.doing = (activity.Activity{Kind: kind, Comm: c.ledger.Name, Number: m.Tag}); m.Peer == transport.Any {
		return transport.Any
	}
	return c.members.At(m.Peer)
}
