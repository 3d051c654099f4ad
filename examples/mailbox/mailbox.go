package main

import (
	"slices"
	"sync"

	"github.com/tutti/tutti/transport"
)

// A mailbox is one rank's transport. A send puts a copy of the message in the peer's.
type mailbox struct {
	rank  int
	peers []*mailbox

	mu       sync.Mutex
	arrived  []*transport.Request // whose Peer is the sender
	receives []*transport.Request
}

// connect returns the transports of a job, by rank.
func connect(size int) (all []transport.Transport) {
	peers := make([]*mailbox, size)
	for rank := range peers {
		peers[rank] = &mailbox{rank: rank, peers: peers}
		all = append(all, peers[rank])
	}
	return all
}

func (m *mailbox) Send(r *transport.Request) error {
	message := &transport.Request{Context: r.Context, Peer: m.rank, Tag: r.Tag, Label: r.Label, Data: slices.Clone(r.Data)}
	peer := m.peers[r.Peer]
	peer.mu.Lock()
	defer peer.mu.Unlock()
	peer.arrived = append(peer.arrived, message)
	r.Done.Store(true)
	return nil
}

func (m *mailbox) Receive(r *transport.Request) { m.receives = append(m.receives, r) }

// Poll gives each receive, in order, the first message that matches it.
func (m *mailbox) Poll() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.receives = slices.DeleteFunc(m.receives, func(r *transport.Request) bool {
		i := slices.IndexFunc(m.arrived, func(message *transport.Request) bool {
			return message.Context == r.Context && message.Peer == r.Peer && message.Tag == r.Tag
		})
		if i < 0 {
			return false
		}
		copy(r.Data, m.arrived[i].Data)
		r.Length, r.Label = len(m.arrived[i].Data), m.arrived[i].Label
		m.arrived = slices.Delete(m.arrived, i, i+1)
		r.Done.Store(true)
		return true
	})
}

func (m *mailbox) Forget(context uint64, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	inContext := func(r *transport.Request) bool { return r.Context == context }
	m.receives, m.arrived = slices.DeleteFunc(m.receives, inContext), slices.DeleteFunc(m.arrived, inContext)
}
