package board

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"sync"
	"testing"
	"time"
	"unsafe"

	"github.com/tutti/tutti/internal/agree"
	"github.com/tutti/tutti/internal/kernel"
	"github.com/tutti/tutti/internal/node"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/mpool"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ports(size int) []*Port {
	cfg := Config{BoardBytes: 1 << 16, StagingBytes: 1 << 20}
	segment := must(mpool.Create(mpool.Config{
		Backings: []string{"heap"},
		Pools:    append(cfg.Pools(size), node.Pool(size, 1<<16)),
	}))
	spaces, members := make([]*Space, size), make([]int, size)
	for rank := range members {
		members[rank] = rank
	}
	for rank := range size {
		n := must(node.Enter(node.Config{Segment: segment, Rank: rank, Ranks: members, Goroutines: true}))
		spaces[rank] = must(Open(n, cfg))
	}
	state, board := must(spaces[0].node.Allocate(size)), must(spaces[0].Allocate(size))
	all := make([]*Port, size)
	for rank, s := range spaces {
		s.node.Settle()
		all[rank] = s.Join(s.node.Join(state, members, rank), board, &agree.History{
			Record: new(agree.Record), Blame: func(_ int, _ error, format string, args ...any) error { return fmt.Errorf(format, args...) },
		})
	}
	return all
}

func TestSharedWordsFillWholeLines(t *testing.T) {
	if got := [...]uintptr{unsafe.Sizeof(Slot{}), unsafe.Sizeof(Ack{}), unsafe.Sizeof(header{})}; got != [...]uintptr{64, 128, 128} {
		t.Fatalf("slot, ack and header have %v bytes", got)
	}
}

// Rank 1 posts once, and is then silent until the number of calls has gone all the way round.
func TestAnOldMessageIsNotTakenWhenCallNumbersWrap(t *testing.T) {
	all := ports(2)
	bcast := func(root int) {
		t.Helper()
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		want := bytes.Repeat(binary.BigEndian.AppendUint64(nil, uint64(time.Now().UnixNano())), 20)
		var ranks sync.WaitGroup
		for rank, m := range all {
			ranks.Go(func() {
				buf := make([]byte, len(want))
				if rank == root {
					time.Sleep(time.Millisecond)
					copy(buf, want)
				}
				step := &plan.Step{Peer: int32(root), Readers: plan.Readers{{Last: 1, Stride: 1}}}
				act := func() bool { return m.Fetch(0, step, buf, kernel.Copy) }
				if rank == root {
					act = func() bool { return m.Post(0, step, buf, nil) }
				}
				m.Begin(&plan.Plan{Iterations: 1, Numbers: 1, Posts: 1, Longest: len(buf)})
				var err error
				for _, act := range []func() bool{act, m.End} {
					for err == nil && !act() {
						err = cmp.Or(m.Err(), m.Await(ctx, nil))
					}
				}
				if err != nil || !bytes.Equal(buf, want) {
					t.Errorf("rank %d in call %d: wrong data, or %v", rank, m.number, err)
				}
			})
		}
		ranks.Wait()
	}
	bcast(1)
	for lap := range uint32(1 << 32 / RenewEvery) {
		for _, m := range all {
			m.number = (lap+1)*RenewEvery - 1
			m.Release(0)
		}
		bcast(0)
		bcast(0)
	}
	bcast(1)
}

// A sleeper on the wrong bell would only be late, since its naps end. A ring changes a bell only if somebody listens.
func TestAWaitListensToTheBellThatItsPeerWillRing(t *testing.T) {
	all := ports(2)
	poster, reader := all[0], all[1]
	step := &plan.Step{Readers: plan.Readers{{Last: 1, Stride: 1}}}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	wakes := func(waiter, peer *Port, act func()) bool {
		_ = waiter.Await(ended, nil) // it listens before it looks at the context
		before := fmt.Sprint(peer.bells)
		act()
		return fmt.Sprint(peer.bells) != before
	}
	for _, p := range all {
		p.Begin(&plan.Plan{Iterations: 1, Numbers: 1, Posts: 1})
	}
	if reader.Fetch(0, step, nil, kernel.Copy) || wakes(reader, poster, func() { poster.Release(1) }) {
		t.Error("an ack woke a rank that waits for a message")
	}
	if !wakes(reader, poster, func() { poster.Post(0, step, nil, nil) }) {
		t.Error("a post did not wake its reader")
	}
	if poster.allAreFree(poster.stamp(0)) || !wakes(poster, reader, func() { reader.Release(1) }) {
		t.Error("an ack did not wake the poster")
	}
}

func TestPlacementKnowsWhoWritesWhere(t *testing.T) {
	const size = 5
	for rank, p := range ports(size) {
		start := uintptr(unsafe.Pointer(p.board.header))
		writer := func(at unsafe.Pointer) int { return p.board.writerAt(int(uintptr(at)-start)/slotSize, size) }
		eagerBuffers := p.eagerBuffers.Slice(p.group.Segment, EagerBuffers*EagerSize)
		got := [...]int{
			writer(unsafe.Pointer(p.ack)), writer(unsafe.Pointer(&p.ring[0])), writer(unsafe.Pointer(&p.ring[len(p.ring)-1])),
			writer(unsafe.Pointer(&eagerBuffers[0])), writer(unsafe.Pointer(&eagerBuffers[len(eagerBuffers)-1])),
		}
		if got != [...]int{-1, rank, rank, rank, rank} {
			t.Errorf("rank %d: its ack, and the ends of its ring and eager buffers, are written by %v", rank, got)
		}
	}
}
