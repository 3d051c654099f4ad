package p2p

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/internal/node/stall"
)

const (
	// grace is how long a message that has begun to arrive may outlast its receive's context. Without it, one that came
	// at the last moment would break the communicator.
	grace = time.Second
	// checkEvery is how often a batch that is polled costs what a long wait does.
	checkEvery = time.Millisecond
)

// Withdrawn is the error of a lone receive whose context has ended before a message came. It is as if it had never begun.
type Withdrawn struct{ error }

func (w Withdrawn) Unwrap() error { return w.error }

// Finish waits for a batch. After any error but a [Withdrawn], the transport must forget the contexts.
func (e *Endpoint) Finish(ctx context.Context, b *Batch) error {
	if !b.IsOver() {
		err := e.await(ctx, b)
		if err != nil && b.IsReceive() && errors.Is(err, ctx.Err()) {
			err = e.withdraw(b, err)
		}
		if err != nil {
			return err
		}
	}
	return e.outcome(b)
}

// Test advances all messages, and reports whether Finish would return at once. An error says that it never would.
func (e *Endpoint) Test(b *Batch) (over bool, err error) {
	if e.Transport.Poll(); b.IsOver() {
		return true, nil
	}
	if time.Since(b.checked) < checkEvery {
		return false, nil
	}
	if b.checked, err = time.Now(), e.checkPeers(b); err == nil {
		err = e.Blocked(e.awaited(b))
	}
	if e.Policy.Progress != nil {
		e.Policy.Progress()
	}
	// A peer may have done its part just before it failed.
	if e.Transport.Poll(); b.IsOver() {
		return true, nil
	}
	return false, err
}

// Cancel takes back a lone receive that no message has matched, and reports whether it has.
func (e *Endpoint) Cancel(b *Batch) bool {
	t, can := e.Transport.(network.Canceller)
	return can && t.Cancel(&b.parts[0].request)
}

func (e *Endpoint) await(ctx context.Context, b *Batch) error {
	e.watch.Reporter, e.watch.Blocked, e.Policy.Observer = &e.Process.Stalls, e.Blocked, &e.watch
	return e.Policy.Until(ctx, e.Group.Mail(e.Group.Rank),
		func() bool { e.Transport.Poll(); return b.IsOver() },
		func() error {
			if !e.Shared && e.awaitsItself(b) {
				return fault.New(fault.ErrMismatch, "it waits for a message from itself that it has not sent")
			}
			return e.checkPeers(b)
		},
		func() int { return e.awaited(b) })
}

// withdraw ends a lone receive whose context has ended.
func (e *Endpoint) withdraw(b *Batch, cause error) error {
	if _, can := e.Transport.(network.Canceller); !can {
		return cause
	}
	// A loop of brief receives is polling, and none of them waits long enough to learn that its peer is blocked.
	if over, err := e.Test(b); over || err != nil {
		return err
	}
	if e.Cancel(b) {
		return Withdrawn{cause}
	}
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	err := e.await(ctx, b)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%w, of which only a part has come", cause)
	}
	return err
}

// awaited returns the rank that an unfinished batch waits for, and tells the watch why.
func (e *Endpoint) awaited(b *Batch) int {
	for p := range b.unfinished {
		e.watch.Doing = stall.Activity{Kind: stall.Receive, Comm: e.History.Name, Number: p.Tag}
		if b.Neighborhood {
			e.watch.Doing.Kind, e.watch.Doing.Number = stall.Neighbor, int(b.number)
		} else if p.role == Send {
			e.watch.Doing.Kind = stall.Send
		}
		if p.Peer != network.Any {
			return e.Members.At(p.Peer)
		}
	}
	return network.Any
}

// outcome returns the error of a batch that is over.
func (e *Endpoint) outcome(b *Batch) error {
	for i := range b.parts {
		if r := &b.parts[i].request; r.Done.Load() && r.Err != nil {
			return r.Err
		}
	}
	for i := 0; b.Neighborhood && i < len(b.parts); i++ {
		switch p := &b.parts[i]; {
		case p.role == Send || p.Peer == Nobody:
		case p.request.Label[0] != b.number:
			return e.Process.Blame(p.request.Peer, fault.ErrMismatch, "sent in its neighbourhood call %d what rank %d received in call %d; "+
				"all ranks must make each call, and list each other equally often", p.request.Label[0], e.Process.Rank, b.number)
		case p.request.Length != len(p.Data):
			return e.Process.Blame(p.request.Peer, fault.ErrMismatch, "sent a block of %d bytes for one of %d on rank %d; "+
				"a block of dst must be as long as the neighbour's block of src", p.request.Length, len(p.Data), e.Process.Rank)
		}
	}
	return nil
}
