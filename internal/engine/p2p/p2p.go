// Package p2p is a program's own messages on a communicator.
package p2p

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tutti/tutti/internal/agree"
	"github.com/tutti/tutti/internal/engine/process"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/internal/node"
	"github.com/tutti/tutti/internal/node/stall"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/internal/wait"
	"github.com/tutti/tutti/transport"
)

// A Message is one half of an exchange. A receive's Peer and Tag may be network.Any.
type Message struct {
	Peer, Tag int
	Data      []byte
}

// An Endpoint is one member's side of a communicator's messages. It makes one exchange at a time.
type Endpoint struct {
	Process   *process.Process
	Transport transport.Transport
	Context   uint64
	Members   ranks.List // their ranks in the job
	Rank      int
	Group     *node.Group
	History   *agree.History // has the communicator's name
	Policy    wait.Policy

	send, receive transport.Request
	watch         stall.Watch
}

// Start begins to send out and to receive in. Either may be nil. After an error nothing has begun.
func (e *Endpoint) Start(out, in *Message) error {
	if e.prepare(&e.send, out) {
		if err := e.Transport.Send(&e.send); err != nil {
			return err
		}
	}
	if e.prepare(&e.receive, in) {
		e.Transport.Receive(&e.receive)
	}
	return nil
}

// Finish waits for what Start has begun. It sets in's Peer and Tag to those of the message, and returns its length.
// If that exceeds in's Data, the message stays for a later receive. After any error but a [Withdrawn], the transport must
// forget the context.
func (e *Endpoint) Finish(ctx context.Context, out, in *Message) (length int, err error) {
	if !e.over() {
		if err = e.await(ctx, out, in); out == nil && err != nil && errors.Is(err, ctx.Err()) {
			err = e.withdraw(in, err)
		}
	}
	if err = cmp.Or(err, failureOf(&e.send), failureOf(&e.receive)); err != nil {
		return 0, err
	}
	if e.send.Data, e.receive.Data = nil, nil; in == nil {
		return 0, nil
	}
	if in.Tag = e.receive.Tag; in.Peer == network.Any {
		in.Peer = e.Members.Index(e.receive.Peer)
	}
	return e.receive.Length, nil
}

func (e *Endpoint) await(ctx context.Context, out, in *Message) error {
	e.watch.Reporter, e.Policy.Observer = &e.Process.Stalls, &e.watch
	return e.Policy.Until(ctx, e.Group.Mail(e.Group.Rank),
		func() bool { e.Transport.Poll(); return e.over() },
		func() error { return e.checkPeers(out, in) },
		func() int { return e.awaited(out, in) })
}

// Withdrawn is the error of a lone receive whose context has ended before a message came. It is as if it had never begun.
type Withdrawn struct{ error }

func (w Withdrawn) Unwrap() error { return w.error }

// grace is how long a message that has begun to arrive may outlast its receive's context. Without it, one that came
// at the last moment would break the communicator.
const grace = time.Second

// withdraw ends a receive whose context has ended.
func (e *Endpoint) withdraw(in *Message, cause error) error {
	t, can := e.Transport.(network.Canceller)
	if !can {
		return cause
	}
	if t.Cancel(&e.receive) {
		e.receive.Data = nil
		return Withdrawn{cause}
	}
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	err := e.await(ctx, nil, in)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%w, of which only a part has come", cause)
	}
	return err
}

func (e *Endpoint) prepare(r *transport.Request, m *Message) bool {
	if m == nil {
		if !r.Done.Load() {
			r.Done.Store(true)
		}
		return false
	}
	*r = transport.Request{Context: e.Context, Peer: m.Peer, Tag: m.Tag, Data: m.Data}
	if m.Peer != network.Any {
		r.Peer = e.Members.At(m.Peer)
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
func (e *Endpoint) over() bool {
	return e.send.Done.Load() && e.receive.Done.Load() || failureOf(&e.send) != nil || failureOf(&e.receive) != nil
}

// checkPeers returns an error if an unfinished half of an exchange can never finish.
func (e *Endpoint) checkPeers(out, in *Message) error {
	sending, receiving := !e.send.Done.Load(), !e.receive.Done.Load()
	// Only this goroutine can send on this communicator.
	if receiving && !sending && (in.Peer == e.Rank || e.Members.Len() == 1) {
		return fault.New(fault.ErrMismatch, "it waits for a message from itself that it has not sent")
	}
	if receiving && in.Peer == network.Any {
		if err := e.checkSenders(); err != nil {
			return err
		}
	}
	return e.Process.CheckNeighbours(e.Group, func(rank int) bool {
		return sending && rank == e.Members.At(out.Peer) || receiving && in.Peer != network.Any && rank == e.Members.At(in.Peer)
	})
}

// checkSenders returns an error if a rank on another node has failed, or if no rank is left to send a message.
func (e *Endpoint) checkSenders() (gone error) {
	left, shm := false, e.Process.OverShm
	for member := range e.Group.Members {
		left = left || shm && member != e.Group.Self && !e.Group.Gone(member)
	}
	for member, rank := range e.Members.All() {
		if _, near := slices.BinarySearch(e.Group.Ranks, rank); near && shm || member == e.Rank {
			continue
		}
		e.Process.Network.Watch(e.Context, rank)
		failed, err := e.Process.Network.Gone(e.Context, rank)
		if failed {
			return err
		}
		left, gone = left || err == nil, cmp.Or(gone, err)
	}
	if left {
		return nil
	}
	return cmp.Or(e.Group.Check(func(int) bool { return true }), gone)
}

// awaited returns the rank that an unfinished exchange waits for, and tells the watch why.
func (e *Endpoint) awaited(out, in *Message) int {
	kind, m := stall.Receive, in
	if in == nil || !e.send.Done.Load() {
		kind, m = stall.Send, out
	}
	if e.watch.Doing = (stall.Activity{Kind: kind, Comm: e.History.Name, Number: m.Tag}); m.Peer == network.Any {
		return network.Any
	}
	return e.Members.At(m.Peer)
}
