package verify

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/coll/sm"
	"github.com/tutti/tutti/coll/tuned"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/mpool"
	"github.com/tutti/tutti/transport"
)

// A group is the public modules of some ranks.
type group []coll.Module

func newSM(t *testing.T, size int, rules ...coll.Rule) group {
	segment := must(mpool.Create(mpool.Config{Backings: []string{"heap"}, Pools: sm.Pools(size)}))
	g := make(group, size)
	if err := g.each(func(rank int) (err error) {
		g[rank], err = sm.New(t.Context(), sm.Config{Segment: segment, Rank: rank, Size: size, Rules: rules})
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return g
}

// shifted is a port whose peers are numbered from 0.
type shifted struct{ *port }

func (s shifted) Send(r *transport.Request) error { r.Peer += firstMember; return s.port.Send(r) }
func (s shifted) Receive(r *transport.Request)    { r.Peer += firstMember; s.port.Receive(r) }

func newTuned(_ *testing.T, size int, rules ...coll.Rule) (g group) {
	n := &network{ports: make([]port, size)}
	for rank := range size {
		n.ports[rank] = port{network: n, rank: firstMember + rank}
		g = append(g, must(tuned.New(tuned.Config{Transport: shifted{&n.ports[rank]}, Rank: rank, Size: size, Rules: rules})))
	}
	return g
}

func onBoth(t *testing.T, test func(t *testing.T, open func(size int) group)) {
	for name, open := range map[string]func(*testing.T, int, ...coll.Rule) group{"sm": newSM, "tuned": newTuned} {
		t.Run(name, func(t *testing.T) { test(t, func(size int) group { return open(t, size) }) })
	}
}

func (g group) each(f func(rank int) error) error {
	errs := make([]error, len(g))
	var all sync.WaitGroup
	for rank := range g {
		all.Go(func() { errs[rank] = f(rank) })
	}
	all.Wait()
	return errors.Join(errs...)
}

func (g group) close() error { return g.each(func(rank int) error { return g[rank].Close() }) }

func wantError(t *testing.T, err, kind error, words string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v; want %q, saying %q", err, kind, words)
	}
}

func TestModulesMakeEveryCollective(t *testing.T) {
	onBoth(t, func(t *testing.T, open func(int) group) {
		r := newRand(t)
		for _, size := range []int{1, 2, 3, 10} {
			g := open(size)
			for i := range 20 * int(plan.Kinds) {
				tr := orderSome(r, randomTrial(r, coll.Kind(i)%plan.Kinds, size, r.IntN(1<<r.IntN(13))))
				tr.unlisted = true
				checkTrial(t, r, tr, func(calls ...*coll.Call) error {
					return g.each(func(rank int) error {
						if rank%2 == 0 {
							return g[rank].Run(t.Context(), calls[rank])
						}
						done, err := false, g[rank].Start(calls[rank])
						for ; !done && err == nil; runtime.Gosched() {
							done, err = g[rank].Advance()
						}
						return err
					})
				})
			}
			if err := g.close(); err != nil {
				t.Error(err)
			}
		}
	})
}

func TestBadCallsAreRefusedAndChangeNothing(t *testing.T) {
	mem := make([]byte, 64)
	of := func(from, to int) coll.Buffer { return coll.Buffer{Bytes: mem[from:to]} }
	listing := func(b coll.Buffer, blocks ...[]byte) coll.Buffer { return coll.Buffer{Bytes: b.Bytes, Blocks: blocks} }
	onBoth(t, func(t *testing.T, open func(int) group) {
		g := open(2)
		for words, call := range map[string]*coll.Call{
			"is nil":             nil,
			"no collective":      {Kind: 200},
			"even on the root":   {Kind: coll.Bcast, Src: of(0, 8)},
			"Root is 2":          {Kind: coll.Bcast, Root: 2},
			"needs an Op":        {Kind: coll.Allreduce},
			"not whole elements": {Kind: coll.Scan, Op: addFloats, Src: of(0, 9), Dst: of(9, 18)},
			"8 bytes in Src":     {Kind: coll.Allreduce, Op: addFloats, Src: of(0, 8), Dst: of(8, 24)},
			"do not divide":      {Kind: coll.Allgather, Src: of(0, 1), Dst: of(1, 4)},
			"has 1 Blocks":       {Kind: coll.Gatherv, Dst: listing(of(0, 0), mem)},
			"only Bytes":         {Kind: coll.Bcast, Dst: listing(of(0, 0), mem, mem)},
			"or itself":          {Kind: coll.Alltoallv, Src: listing(of(0, 0), mem[:4], mem[8:12]), Dst: listing(of(0, 0), mem[4:8], mem[10:14])},
			"overlap":            {Kind: coll.Alltoall, Src: of(0, 8), Dst: of(6, 14)},
			"not the same":       {Kind: coll.Allgather, InPlace: true, Src: of(4, 8), Dst: of(0, 8)},
			"follow each other":  {Kind: coll.ReduceScatterv, Op: addBytes, Src: listing(of(0, 4), mem[2:4], mem[:2]), Dst: of(8, 10)},
		} {
			wantError(t, g[0].Run(t.Context(), call), fault.ErrArgument, words)
		}
		barrier := &coll.Call{Kind: coll.Barrier}
		if err := g[0].Start(barrier); err != nil {
			t.Fatal(err)
		}
		wantError(t, g[0].Start(barrier), fault.ErrArgument, "not done")
		if err := g[1].Start(barrier); err != nil {
			t.Fatal(err)
		}
		for done := [2]bool{}; done != [2]bool{true, true}; {
			done = [2]bool{must(g[0].Advance()), must(g[1].Advance())}
		}
		if err := errors.Join(g.close(), g.close()); err != nil {
			t.Error(err)
		}
		wantError(t, g[0].Start(barrier), fault.ErrClosed, "closed")
	})
}

func TestModulesNameACallThatDiffers(t *testing.T) {
	onBoth(t, func(t *testing.T, open func(int) group) {
		g := open(2)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		wantError(t, g.each(func(rank int) error {
			defer cancel() // the transport tells the other nothing
			data := coll.Buffer{Bytes: make([]byte, 8<<rank)}
			return g[rank].Run(ctx, &coll.Call{Kind: coll.Allreduce, Op: addFloats, InPlace: true, Src: data, Dst: data})
		}), fault.ErrMismatch, "rank 1 called allreduce(sum, 2 × float64)")
		_ = g.close() // which may say so again
	})
}

func TestAnEndedContextNamesTheAwaitedRank(t *testing.T) {
	onBoth(t, func(t *testing.T, open func(int) group) {
		g := open(2)
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer cancel()
		barrier := &coll.Call{Kind: coll.Barrier}
		wantError(t, g[0].Run(ctx, barrier), context.DeadlineExceeded, "rank 1 in call 1")
		wantError(t, g[0].Run(t.Context(), barrier), context.DeadlineExceeded, "rank 1 in call 1")
	})
}

func TestRulesChooseTheAlgorithm(t *testing.T) {
	// In a chain, the root sends to one rank alone.
	for algorithm, want := range map[string]int{"chain": 1, "knomial:8": 7} {
		n := &network{ports: make([]port, 8)}
		for rank := range n.ports {
			n.ports[rank] = port{network: n, rank: firstMember + rank}
		}
		root := must(tuned.New(tuned.Config{Transport: shifted{&n.ports[0]}, Size: 8, Rules: []coll.Rule{{Kind: coll.Bcast, Algorithm: algorithm}}}))
		if err := root.Start(&coll.Call{Kind: coll.Bcast, Dst: coll.Buffer{Bytes: []byte{1}}}); err != nil {
			t.Fatal(err)
		}
		must(root.Advance())
		if got := len(slices.DeleteFunc(n.ports, func(p port) bool { return p.arrived == nil })); got != want {
			t.Errorf("by %s the root sends to %d ranks, want %d", algorithm, got, want)
		}
	}
}

func TestSharedMemoryRefusesRulesThatDiffer(t *testing.T) {
	segment := must(mpool.Create(mpool.Config{Pools: sm.Pools(2)}))
	defer segment.Close()
	_ = make(group, 2).each(func(rank int) error {
		_, err := sm.New(t.Context(), sm.Config{Segment: segment, Rank: rank, Size: 2, Rules: []coll.Rule{{Kind: coll.Allreduce, Algorithm: "shm_sliced"}}[:rank]})
		wantError(t, err, fault.ErrMismatch, "different Rules")
		return nil
	})
}

func TestGoroutinesMayShareAFileAndCloseItFirst(t *testing.T) {
	segment, g := must(mpool.Create(mpool.Config{Pools: sm.Pools(2)})), make(group, 2)
	barrier := &coll.Call{Kind: coll.Barrier}
	if err := g.each(func(rank int) (err error) {
		if g[rank], err = sm.New(t.Context(), sm.Config{Segment: segment, Rank: rank, Size: 2}); err != nil {
			return err
		}
		time.Sleep(time.Duration(rank) * 200 * time.Millisecond) // so that the other looks for the dead
		return g[rank].Run(t.Context(), barrier)
	}); errors.Join(err, segment.Close()) != nil {
		t.Fatal(err)
	}
	wantError(t, g[0].Run(t.Context(), barrier), fault.ErrClosed, "segment")
	if err := g.close(); err != nil {
		t.Error(err)
	}
}

func TestAPanicInAnOperationReachesTheOthers(t *testing.T) {
	g := newSM(t, 2)
	wantError(t, g.each(func(rank int) error {
		defer func() { _ = recover() }()
		data := coll.Buffer{Bytes: make([]byte, 8)}
		call := &coll.Call{Kind: coll.Reduce, Op: coll.Op{Size: 8, Func: func(_, _, _ unsafe.Pointer, _ int) { panic("no") }}, InPlace: true, Src: data, Dst: data}
		return cmp.Or(g[rank].Run(t.Context(), call), g[rank].Run(t.Context(), &coll.Call{Kind: coll.Barrier}))
	}), fault.ErrBroken, "panicked")
}

func TestBadConfigsAreRefused(t *testing.T) {
	segment := must(mpool.Create(mpool.Config{Backings: []string{"heap"}, Pools: sm.Pools(2)}))
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, err := sm.New(ctx, sm.Config{Segment: segment, Size: 2})
	wantError(t, err, context.DeadlineExceeded, "for rank 1")
	_, err = sm.New(t.Context(), sm.Config{Segment: segment, Rank: 1, Size: 2})
	wantError(t, err, fault.ErrLost, "rank 0 has failed")

	for words, cfg := range map[string]sm.Config{
		"Size is 0":        {Segment: segment},
		"Segment is nil":   {Size: 2},
		"sm.Pools(3)":      {Segment: segment, Size: 3},
		"rank 0 already":   {Segment: segment, Size: 2},
		"choose from shm_": {Segment: segment, Size: 2, Rules: []coll.Rule{{Kind: coll.Bcast, Algorithm: "ring"}}},
		"math.MaxInt":      {Segment: segment, Size: 2, Rules: []coll.Rule{{Kind: coll.Bcast, Algorithm: "shm_tree", Bytes: coll.Range{From: 9}}}},
	} {
		_, err := sm.New(t.Context(), cfg)
		wantError(t, err, fault.ErrArgument, words)
	}
	_, err = tuned.New(tuned.Config{Size: 2})
	wantError(t, err, fault.ErrArgument, "Transport is nil")
	_, err = coll.NewOp("bor", "float32")
	wantError(t, err, fault.ErrArgument, "choose from sum, prod, min, max")
}

func TestAdvanceNoticesWhatRunDoes(t *testing.T) {
	finish := func(m coll.Module, call coll.Call) error {
		done, err := false, m.Start(&call)
		for ; !done && err == nil; runtime.Gosched() {
			done, err = m.Advance()
		}
		return err
	}
	g := newSM(t, 2)
	if err := g[1].Close(); err != nil {
		t.Fatal(err)
	}
	wantError(t, finish(g[0], coll.Call{Kind: coll.Barrier}), fault.ErrLost, "closed")

	// Each waits for a message that the other never sends.
	g = newSM(t, 2)
	wantError(t, g.each(func(rank int) error {
		return finish(g[rank], coll.Call{Kind: coll.Bcast, Root: 1 - rank, Dst: coll.Buffer{Bytes: make([]byte, 8)}})
	}), fault.ErrMismatch, "bcast(root 1, 8 B)")
}

func TestAStallIsLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		n := &network{ports: make([]port, 2)}
		n.ports[0].network = n
		m := must(tuned.New(tuned.Config{Transport: shifted{&n.ports[0]}, Size: 2, Logger: slog.New(slog.NewTextHandler(&log, nil))}))
		if err := m.Start(&coll.Call{Kind: coll.Barrier}); err != nil {
			t.Fatal(err)
		}
		for range 200 {
			must(m.Advance())
			time.Sleep(time.Second)
		}
		if strings.Count(log.String(), "rank 0 has waited 1m0s for rank 1 in call 1") != 1 {
			t.Errorf("it has logged %q", &log)
		}
	})
}
