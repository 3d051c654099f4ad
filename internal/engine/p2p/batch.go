package p2p

import (
	"slices"
	"time"

	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/transport"
)

// A Message is to be sent or received. A receive's Peer and Tag may be network.Any.
type Message struct {
	Peer, Tag int
	Data      []byte
}

// Nobody is a Peer with whom any message is done at once, and moves nothing.
const Nobody = network.Any + 1

// A Role is what a rank does with a message.
type Role uint8

// The roles. A probe is a receive that leaves its message where it is. Only a [network.Transport] can make one.
const (
	Send Role = iota
	Receive
	Probe
)

// A Batch is messages that start together and are waited for together. It can be started again once it has finished.
type Batch struct {
	// Neighborhood says that all ranks start such a batch, in the same order, and that each receive must be filled.
	Neighborhood bool

	parts    []part
	claim    network.Claim // of a probe
	number   uint64        // among the neighbourhood's batches
	detached bool          // it is on the endpoint's list
	checked  time.Time     // when Test last looked at its peers
}

type part struct {
	Message
	role    Role
	request transport.Request
}

// Add appends a message.
func (b *Batch) Add(role Role, m Message) {
	n := len(b.parts)
	b.parts = slices.Grow(b.parts, 1)[:n+1] // Start clears the request
	p := &b.parts[n]
	p.role, p.Peer, p.Tag, p.Data = role, m.Peer, m.Tag, m.Data
}

// Clear empties the batch, and lets go of its buffers.
func (b *Batch) Clear() {
	for i := range b.parts {
		b.parts[i].Data, b.parts[i].request.Data = nil, nil
	}
	b.parts, b.Neighborhood = b.parts[:0], false
}

// Recheck has the next Test look at the peers, however lately one has.
func (b *Batch) Recheck() { b.checked = time.Time{} }

// Bytes returns how many it sends.
func (b *Batch) Bytes() (n int) {
	for i := range b.parts {
		if p := &b.parts[i]; p.role == Send && p.Peer != Nobody {
			n += len(p.Data)
		}
	}
	return n
}

// IsReceive reports whether the batch is one receive or probe of the program's own.
func (b *Batch) IsReceive() bool {
	return len(b.parts) == 1 && b.parts[0].role != Send && !b.Neighborhood
}

// IsOver reports whether all the messages are done, or any has failed.
func (b *Batch) IsOver() bool {
	over := true
	for i := range b.parts {
		if r := &b.parts[i].request; !r.Done.Load() {
			over = false
		} else if r.Err != nil {
			return true
		}
	}
	return over
}

// unfinished yields the parts that are not done.
func (b *Batch) unfinished(yield func(*part) bool) {
	for i := range b.parts {
		if p := &b.parts[i]; !p.request.Done.Load() && !yield(p) {
			return
		}
	}
}

// sending reports whether a send to a rank, or to [network.Any], is unfinished.
func (b *Batch) sending(to int) bool {
	for p := range b.unfinished {
		if p.role == Send && (to == network.Any || p.Peer == to) {
			return true
		}
	}
	return false
}
