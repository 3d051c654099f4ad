// Package p2p is a program's own messages on a communicator.
package p2p

import (
	"slices"

	"github.com/tutti/tutti/internal/agree"
	"github.com/tutti/tutti/internal/engine/process"
	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/internal/node"
	"github.com/tutti/tutti/internal/node/stall"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/internal/wait"
	"github.com/tutti/tutti/transport"
)

// An Endpoint is one member's side of a communicator's messages.
type Endpoint struct {
	Process   *process.Process
	Transport transport.Transport
	Context   uint64
	// NeighborContext keeps the messages of a neighbourhood from a program's own receives.
	NeighborContext uint64
	Members         ranks.List // their ranks in the job
	Rank            int
	Group           *node.Group
	History         *agree.History // has the communicator's name
	Policy          wait.Policy
	Shared          bool                 // the member has other endpoints, which may send to this one
	Blocked         func(rank int) error // as in stall.Watch

	neighborCalls uint64   // so far; a neighbourhood's messages carry the number of theirs
	detached      []*Batch // that may still be sending
	watch         stall.Watch
}

// Start begins a batch's messages, in their order. After an error it reports whether any has begun.
func (e *Endpoint) Start(b *Batch) (begun bool, err error) {
	context := e.Context
	if b.number = 0; b.Neighborhood {
		context, b.number = e.NeighborContext, e.neighborCalls+1
	}
	for i := range b.parts {
		p := &b.parts[i]
		r := &p.request
		*r = transport.Request{}
		r.Context, r.Peer, r.Tag, r.Data, r.Label[0] = context, p.Peer, p.Tag, p.Data, b.number
		if p.Peer >= 0 {
			r.Peer = e.Members.At(p.Peer)
		}
		switch {
		case p.Peer == Nobody:
			r.Tag = network.Any
			r.Done.Store(true)
			continue
		case p.role == Send:
			err = e.Transport.Send(r)
		case p.role == Probe:
			r.State = &b.claim
			b.claim = network.Claim{Peek: true}
			fallthrough
		default:
			e.Transport.Receive(r)
		}
		if err != nil {
			return begun, err
		}
		begun = true
	}
	if b.Neighborhood {
		e.neighborCalls++
	}
	return begun, nil
}

// Detach follows Start if the rank goes on without waiting for the batch.
func (e *Endpoint) Detach(b *Batch) {
	if b.detached || !b.sending(network.Any) {
		return
	}
	if len(e.detached) == cap(e.detached) {
		e.detached = slices.DeleteFunc(e.detached, func(old *Batch) bool {
			old.detached = old.sending(network.Any)
			return !old.detached
		})
		e.detached = slices.Grow(e.detached, len(e.detached)) // so that this is rare
	}
	b.detached, e.detached = true, append(e.detached, b)
}

// Sending reports whether a detached batch has an unfinished send to a rank, or to [network.Any].
func (e *Endpoint) Sending(to int) bool {
	return e != nil && slices.ContainsFunc(e.detached, func(b *Batch) bool { return b.sending(to) })
}

// Received sets m to the message that has matched the last part of a finished batch, and returns its length.
// If that exceeds the Data's, the message stays for a later receive.
func (e *Endpoint) Received(b *Batch, m *Message) (length int) {
	p := &b.parts[len(b.parts)-1]
	if m.Peer, m.Tag, m.Data = p.Peer, p.request.Tag, p.Data; m.Peer == network.Any {
		m.Peer = e.Members.Index(p.request.Peer)
	}
	return p.request.Length
}
