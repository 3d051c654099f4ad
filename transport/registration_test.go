package transport_test

import (
	"errors"
	"sync/atomic"
	"testing"

	"github.com/tutti/tutti/internal/network/scratch"
	"github.com/tutti/tutti/transport"
	"github.com/tutti/tutti/transport/internal/fabric"
)

var errLockedMemory = errors.New("locked memory is short")

// A limited device counts its regions, and refuses what its functions say.
type limited struct {
	fabric.Device
	made, live    atomic.Int64 // regions, with that of the packets
	refusesRegion func() bool
	refusesPeer   func() bool
}

func (l *limited) Register(mem []byte, writable bool) (fabric.Region, error) {
	if l.refusesRegion != nil && l.refusesRegion() {
		return fabric.Region{}, errLockedMemory
	}
	l.made.Add(1)
	l.live.Add(1)
	return l.Device.Register(mem, writable)
}

func (l *limited) Deregister(fabric.Region) { l.live.Add(-1) }

func (l *limited) Address(rank int) ([]byte, error) {
	if l.refusesPeer != nil && l.refusesPeer() {
		return nil, errLockedMemory
	}
	return l.Device.Address(rank)
}

// The receiver registers the second frame ahead, which then comes in packets.
func TestNoRegistrationOutlivesItsMessage(t *testing.T) {
	const size = 3 << 20
	models := newModels(2)
	sender, receiver := &limited{Device: models[0]}, &limited{Device: models[1]}
	sender.refusesRegion = func() bool { return sender.made.Load() == 2 }
	stream(openFabric(t, fabricOn(sender, receiver), 2), [2][]byte{make([]byte, size), make([]byte, size)}, 1)
	if made, live := receiver.made.Load(), receiver.live.Load(); made != 3 || live != 1 {
		t.Errorf("the receiver has made %d regions, want 3; and has %d, want only that of its packets", made, live)
	}
}

// A connection's queues need locked memory too.
func TestKeptRegistrationGivesWayToAConnection(t *testing.T) {
	models := newModels(3)
	first := &limited{Device: models[0]}
	first.refusesPeer = func() bool { return first.live.Load() > 1 }
	ranks, mapped := openFabric(t, fabricOn(first, models[1], models[2]), 3), make([]byte, 1<<20)
	scratch.Enter(mapped)
	defer scratch.Leave(mapped)
	if stream(ranks[:2], [2][]byte{mapped, make([]byte, len(mapped))}, 1); first.live.Load() != 2 {
		t.Fatal("the mapping has not stayed registered")
	}
	r := &transport.Request{Context: 1, Peer: 2}
	for check(t, ranks[0].Send(r)); !r.Done.Load(); {
		ranks[0].Poll()
	}
	check(t, r.Err)
}
