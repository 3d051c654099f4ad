package startup

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"runtime"
	"sync"
	"testing"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/engine/process"
	"github.com/tutti/tutti/internal/launcher"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/internal/testbed"
	"github.com/tutti/tutti/transport"
)

const nodes, perNode = 1024, 128

// A mockHost has the first node's ranks as goroutines, and answers for all other nodes as if they were like it.
type mockHost struct {
	sync.Cond
	arrived, round int
	sums           [2][]byte
	publications   int
	slotsAreNext   bool
}

func (h *mockHost) combine(words []byte, by launcher.Operation) error {
	h.L.Lock()
	defer h.L.Unlock()
	round := h.round
	sum := &h.sums[round%2]
	if h.arrived++; h.arrived == 1 {
		*sum = make([]byte, len(words))
	}
	for at, order := 0, binary.NativeEndian; at < len(words); at += 4 {
		a, b := order.Uint32((*sum)[at:]), order.Uint32(words[at:])
		if by == launcher.Or {
			b |= a
		}
		order.PutUint32((*sum)[at:], max(a, b))
	}
	if h.arrived == perNode {
		h.addOtherNodes(*sum)
		h.arrived, h.round = 0, round+1
		h.Broadcast()
	}
	for h.round == round {
		h.Wait()
	}
	copy(words, *sum)
	return nil
}

// addOtherNodes has them publish their records. Only the greeting is published earlier.
func (h *mockHost) addOtherNodes(sum []byte) {
	const firstRankAt = 5 // in a slot
	switch {
	case h.slotsAreNext:
		for node, n := 1, len(sum)/nodes; node < nodes; node++ {
			copy(sum[node*n:], sum[:n])
			binary.LittleEndian.PutUint32(sum[node*n+firstRankAt:], uint32(node*perNode))
		}
		h.slotsAreNext = false
	case len(sum) == nodes*perNode/8:
		if h.publications++; h.publications == 2 {
			copy(sum, bytes.Repeat(sum[:perNode/8], nodes))
			h.slotsAreNext = true
		}
	}
}

func (*mockHost) Send(r *transport.Request) error { r.Done.Store(true); return nil }
func (*mockHost) Receive(r *transport.Request)    { r.Length = len(r.Data); r.Done.Store(true) }
func (*mockHost) Poll()                           {}
func (*mockHost) Forget(uint64, error)            {}

func TestMemoryDoesNotGrowWithTheJob(t *testing.T) {
	if testbed.Race {
		t.Skip("the race detector changes what is allocated")
	}
	settings, err := config.Load([]string{"TUTTI_TRANSPORT=host"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	host := &mockHost{Cond: sync.Cond{L: new(sync.Mutex)}}
	// measure returns the bytes for each rank that f has allocated, and those of them that are still in use.
	measure := func(f func(rank int) error) (allocated, kept int) {
		var before, after runtime.MemStats
		var all sync.WaitGroup
		runtime.GC()
		runtime.ReadMemStats(&before)
		for rank := range perNode {
			all.Go(func() {
				if err := f(rank); err != nil {
					t.Error(err)
				}
			})
		}
		if all.Wait(); t.Failed() {
			t.FailNow()
		}
		runtime.GC()
		runtime.ReadMemStats(&after)
		return int(after.TotalAlloc-before.TotalAlloc) / perNode, int(after.HeapAlloc-before.HeapAlloc) / perNode
	}
	var worlds, duplicates [perNode]*engine.Comm
	start, _ := measure(func(rank int) (err error) {
		worlds[rank], err = Join(t.Context(), process.Config{
			Identity: launcher.Hosted(rank, nodes*perNode, host.combine), Settings: settings, Goroutines: true, Log: io.Discard, Host: &process.Host{Transport: host},
		})
		return err
	})
	_, duplicate := measure(func(rank int) (err error) {
		if duplicates[rank], err = worlds[rank].Form(ranks.UpTo(nodes*perNode), host.combine, host); err != nil {
			return err
		}
		return duplicates[rank].RunOwn(t.Context(), coll.Call{Kind: coll.Barrier})
	})
	t.Logf("a rank allocates %d KiB to start, and keeps %d KiB for a duplicate of the world", start>>10, duplicate>>10)
	if len(duplicates[0].Nodes()) != nodes || start >= 1<<20 || duplicate >= 16<<10 {
		t.Errorf("that is too much, or %d nodes are too few", len(duplicates[0].Nodes()))
	}
	measure(func(rank int) error { return errors.Join(duplicates[rank].Close(), worlds[rank].Close()) })
}
