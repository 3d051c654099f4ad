package verify

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/coll/tuned"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/kernel"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/plan/planner"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/transport"
)

var (
	addBytes  = coll.Op{Func: kernel.Lookup(kernel.Uint8, kernel.Sum), Size: 1, ID: kernel.ID(kernel.Sum, kernel.Uint8)}
	addFloats = coll.Op{Func: kernel.Lookup(kernel.Float64, kernel.Sum), Size: 8, ID: kernel.ID(kernel.Sum, kernel.Float64)}
	// compose is associative and not commutative. An element is the map x → (2·e[0]+1)x + e[1], and a sum on the side.
	compose = coll.Op{Size: 3, Ordered: true, Func: kernel.Of(func(f, g [3]byte) [3]byte {
		return [3]byte{2*f[0]*g[0] + f[0] + g[0], (2*g[0]+1)*f[1] + g[1], f[2] + g[2]}
	})}
)

// apart returns a job with one rank on each node, and the default rules.
func apart(size int) planner.Config {
	return planner.Config{Layout: ranks.Even(size, size), Rules: &defaults}
}

// checkTrial makes a trial's call on random data, and compares all memory with what a serial reference leaves in it.
func checkTrial(t *testing.T, r *rand.Rand, tr *trial, run func(...*coll.Call) error) {
	t.Helper()
	op := addBytes
	if tr.ordered {
		op = compose
	}
	layouts, calls := make([]*layout, tr.size), make([]*coll.Call, tr.size)
	before, memory := make([][]byte, tr.size), make([][]byte, tr.size)
	for rank := range tr.size {
		layouts[rank] = tr.layout(rank)
		for range layouts[rank].length * tr.unit {
			before[rank] = append(before[rank], byte(r.Uint32()))
		}
		memory[rank] = slices.Clone(before[rank])
		calls[rank] = tr.call(layouts[rank], memory[rank])
		calls[rank].Op.Func = op.Func
	}
	if err := run(calls...); err != nil {
		t.Fatalf("%v: %v", tr, err)
	}
	of := func(memory []byte, e extent) []byte { return memory[e.at*tr.unit:][:e.n*tr.unit] }
	for rank := range tr.size {
		want := slices.Clone(before[rank])
		for block, e := range tr.outputs(rank, layouts[rank]) {
			first, last, srcBlock := tr.origin(rank, block)
			copy(of(want, e), of(before[first], layouts[first].src[srcBlock]))
			for other := first + 1; other <= last; other++ {
				plan.Apply(&op, of(want, e), of(want, e), of(before[other], layouts[other].src[srcBlock]))
			}
		}
		if !bytes.Equal(memory[rank], want) {
			t.Fatalf("%v: rank %d, with %+v, has\n%v, want\n%v", tr, rank, *layouts[rank], memory[rank], want)
		}
	}
}

// orderSome gives a third of the reductions an operation that is not commutative.
func orderSome(r *rand.Rand, tr *trial) *trial {
	if tr.kind.Reduces() && r.IntN(3) == 0 {
		tr.ordered, tr.unit = true, compose.Size
	}
	return tr
}

func TestEveryAlgorithmAgreesWithASerialReference(t *testing.T) {
	eachCandidate(t, func(t *testing.T, c candidate, r *rand.Rand) {
		for _, size := range []int{1, 2, 3, 4, 5, 7, 8, 13, 18 + r.IntN(24)} {
			n := &network{eager: r.IntN(2) == 0, unlabeled: r.IntN(4) == 0}
			n.join(byMessages(c.kind, c.vary(r, &trial{unit: 3}), size))
			for _, count := range []int{0, 1, size - 1, size, r.IntN(20), r.IntN(1500 / size)} {
				tr := orderSome(r, randomTrial(r, c.kind, size, count))
				checkTrial(t, r, tr, n.drive)
				checkTrial(t, r, tr, n.drive) // from the cache, at other addresses
			}
			n.close()
		}
	})
}

func TestMixedCallsOfConcurrentRanks(t *testing.T) {
	r := newRand(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for _, layout := range []*ranks.Layout{ranks.Even(3, 3), ranks.Even(11, 11), ranks.Even(11, 1), randomLayout(r, 3), randomLayout(r, 3)} {
		size := layout.Size
		n := (&network{eager: size%2 == 0}).join(randomMachine(r, layout))
		for range 150 {
			tr := orderSome(r, randomTrial(r, coll.Kind(r.IntN(int(plan.Kinds))), size, r.IntN(1<<r.IntN(13))))
			checkTrial(t, r, tr, func(calls ...*coll.Call) error { return n.run(ctx, calls...) })
		}
		n.close()
	}
}

// One goroutine can make all ranks' calls only if none of them ever waits.
func TestEveryCallCanBeLeftAndTakenUpAgain(t *testing.T) {
	r := newRand(t)
	for _, layout := range []*ranks.Layout{ranks.Even(2, 1), ranks.Even(19, 1), ranks.Even(6, 2), randomLayout(r, 4)} {
		n := new(network).join(randomMachine(r, layout))
		for kind := range plan.Kinds {
			for _, count := range []int{1, 600, 2_000_000 / layout.Size / layout.Size} {
				checkTrial(t, r, orderSome(r, randomTrial(r, kind, layout.Size, count)), n.drive)
			}
		}
		n.close()
	}
}

func allreduceOf(op coll.Op, dst, src []byte) *coll.Call {
	return &coll.Call{Kind: coll.Allreduce, Op: op, Dst: coll.Buffer{Bytes: dst}, Src: coll.Buffer{Bytes: src}}
}

func sumOf(n int) *coll.Call { return allreduceOf(addBytes, make([]byte, n), make([]byte, n)) }

func TestAllreduceGivesTheSameBitsOnEveryRank(t *testing.T) {
	for _, name := range append(tuned.Component.Algorithms(coll.Allreduce), "recursive_doubling:4") {
		n := new(network).join(byMessages(coll.Allreduce, name, 4))
		var calls []*coll.Call
		for _, x := range []float64{1e16, 1, -1e16, 1} {
			src := slices.Repeat([]float64{x}, 9)
			calls = append(calls, allreduceOf(addFloats, make([]byte, 72), unsafe.Slice((*byte)(unsafe.Pointer(&src[0])), 72)))
		}
		if err := n.drive(calls...); err != nil {
			t.Fatal(err)
		}
		for rank, call := range calls {
			if !bytes.Equal(call.Dst.Bytes, calls[0].Dst.Bytes) {
				t.Errorf("%s: rank %d has %x, and rank 0 %x", name, rank, call.Dst.Bytes, calls[0].Dst.Bytes)
			}
		}
		n.close()
	}
}

// untouched returns memory that costs nothing until it is used.
func untouched(t *testing.T, n int) []byte {
	b, err := unix.Mmap(-1, 0, n, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(b) })
	return b
}

func TestBcastOfOver2GiBReachesItsEnd(t *testing.T) {
	const length = 1<<32 + 1
	for _, name := range tuned.Component.Algorithms(coll.Bcast) {
		n := &network{carry: func(to, from []byte) {
			if last := len(from) - 1; from[last] != 0 {
				to[last] = from[last]
			}
		}}
		var calls []*coll.Call
		for range 3 {
			calls = append(calls, &coll.Call{Kind: coll.Bcast, Root: 1, Dst: coll.Buffer{Bytes: untouched(t, length)}})
		}
		calls[1].Dst.Bytes[length-1] = 7
		err := n.join(byMessages(coll.Bcast, name, 3)).drive(calls...)
		if err != nil || calls[0].Dst.Bytes[length-1] != 7 || calls[2].Dst.Bytes[length-1] != 7 {
			t.Errorf("%s: the last byte did not arrive; the error is %v", name, err)
		}
	}
}

func TestMismatchesAreReported(t *testing.T) {
	bcastOf := func(n int) *coll.Call { return &coll.Call{Kind: coll.Bcast, Dst: coll.Buffer{Bytes: make([]byte, n)}} }
	listOf := func(kind coll.Kind, own int, lengths ...int) *coll.Call {
		call := &coll.Call{Kind: kind, Src: coll.Buffer{Bytes: make([]byte, own)}}
		for _, n := range lengths {
			call.Dst.Blocks = append(call.Dst.Blocks, make([]byte, n))
		}
		return call
	}
	for _, test := range []struct {
		name      string
		unlabeled bool
		calls     []*coll.Call
		want      string
	}{
		{"counts", false, []*coll.Call{sumOf(4), sumOf(5)},
			"call 1 on world: rank 101 called allreduce(sum, 5 × uint8), rank 100 called allreduce(sum, 4 × uint8)"},
		{"an empty call", false, []*coll.Call{bcastOf(0), bcastOf(3)}, "called bcast(root 0, 0 B)"},
		{"kinds", false, []*coll.Call{sumOf(0), {Kind: coll.Barrier}}, "called barrier"},
		{"a pair's count", false, []*coll.Call{listOf(coll.Gatherv, 1, 1, 2), listOf(coll.Gatherv, 0)}, "gatherv(root 0, …)"},
		{"a third rank's count", false, []*coll.Call{
			listOf(coll.Allgatherv, 1, 1, 1, 2), listOf(coll.Allgatherv, 1, 1, 1, 3), listOf(coll.Allgatherv, 2, 1, 1, 2),
		}, "the counts"},
		{"without labels", true, []*coll.Call{bcastOf(9), bcastOf(3)}, "sent 9 B, where rank 101 expected 3 B"},
		{"behind a message that never comes", false, []*coll.Call{
			listOf(coll.Gatherv, 1, 1, 1, 1), bcastOf(1), listOf(coll.Gatherv, 2),
		}, "rank 102 called gatherv(root 0, 2 B)"},
	} {
		n := (&network{unlabeled: test.unlabeled}).join(apart(len(test.calls)))
		if err := n.drive(test.calls...); !errors.Is(err, fault.ErrMismatch) || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want a mismatch with %q", test.name, err, test.want)
		}
		n.close()
	}
}

func TestDifferentRulesAreReported(t *testing.T) {
	n := new(network).join(apart(2))
	defer n.close()
	ring := byMessages(coll.Allreduce, "ring", 2)
	ring.Rank = 1
	n.modules[1].Planner = planner.New(ring)
	if err := n.drive(sumOf(0), sumOf(0)); !errors.Is(err, fault.ErrMismatch) || !strings.Contains(err.Error(), "the same rules") {
		t.Errorf("got %v", err)
	}
}

func TestAWaitSaysWhomItNeeds(t *testing.T) {
	m := new(network).join(byMessages(coll.Allreduce, "recursive_doubling", 4)).modules[0]
	defer m.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := m.run(ctx, allreduceOf(addFloats, make([]byte, 40), make([]byte, 40)))
	if !errors.Is(err, context.Canceled) || !strings.HasSuffix(err.Error(), "[{101 true} {102 true} {101 false}]") {
		t.Errorf("got %v", err)
	}
}

// A mirror is a transport whose requests end at once, as if each peer had sent what was expected.
type mirror struct{ refusal, sendErr, receiveErr error }

func (m *mirror) Send(r *transport.Request) error {
	r.Err = m.sendErr
	r.Done.Store(true)
	return m.refusal
}

func (m *mirror) Receive(r *transport.Request) {
	r.Length, r.Err = len(r.Data), m.receiveErr
	r.Done.Store(true)
}

func (*mirror) Poll()                {}
func (*mirror) Forget(uint64, error) {}

func mirrored(t testing.TB, m *mirror, cfg planner.Config) *module {
	module := newModule(cfg, nil, historyOf(0, cfg.Layout.Size), m)
	t.Cleanup(module.Close)
	return module
}

func TestTransportErrorsEndTheCall(t *testing.T) {
	for _, m := range []mirror{{refusal: fault.ErrLost}, {sendErr: fault.ErrLost}, {receiveErr: fault.ErrLost}} {
		if err := mirrored(t, &m, apart(2)).run(t.Context(), sumOf(1)); !errors.Is(err, fault.ErrLost) {
			t.Errorf("%+v: got %v", m, err)
		}
	}
}

func TestCallsAllocateNothing(t *testing.T) {
	const size = 6
	r := newRand(t)
	for _, c := range candidates() {
		m := mirrored(t, new(mirror), byMessages(c.kind, c.name, size))
		var calls []*coll.Call // more shapes than the cache holds, so that building is measured too
		for count := range 2 * planner.MostPlans {
			tr := randomTrial(r, c.kind, size, count)
			l := tr.layout(0)
			calls = append(calls, tr.call(l, make([]byte, l.length*tr.unit)))
			calls[count].Op.Func = addBytes.Func
		}
		runAll := func() {
			for _, call := range calls {
				if err := m.run(t.Context(), call); err != nil {
					t.Fatal(err)
				}
			}
		}
		for range planner.MostPlans { // until each plan's memory has grown to what any shape needs
			runAll()
		}
		if allocations := testing.AllocsPerRun(1, runAll); allocations > 0 {
			t.Errorf("%v: %v allocations", c, allocations)
		}
	}
}

// A link is a port whose messages leave one at a time, at a limited rate, and only once their receive is posted.
type link struct {
	*port
	waiting []*transport.Request
	gone    int // bytes of the first
}

func (l *link) Send(r *transport.Request) error {
	l.waiting = append(l.waiting, r)
	return nil
}

func (l *link) tick(bytes int) {
	if len(l.waiting) == 0 {
		return
	}
	send := l.waiting[0]
	if to := &l.ports[send.Peer-firstMember]; len(to.expected) > 0 {
		if l.gone += bytes; l.gone >= len(send.Data) {
			l.deliver(to.expected[0], send)
			l.waiting, to.expected, l.gone = l.waiting[1:], to.expected[1:], 0
		}
	}
}

// The ranks look at the network only once in the time that a segment takes, as if they were reducing for the rest.
func TestRingKeepsSlowLinksBusy(t *testing.T) {
	const length, perTick, ticksPerLook = 16 << 20, 16 << 10, 16
	op := coll.Op{Size: 4, Func: func(_, _, _ unsafe.Pointer, _ int) {}}
	for _, size := range []int{2, 4, 8} {
		for _, inPlace := range []bool{false, true} {
			n := (&network{carry: func(_, _ []byte) {}}).join(apart(size))
			links := make([]link, size)
			done := make([]bool, size)
			for rank, m := range n.modules {
				links[rank].port = &n.ports[rank]
				*m = *newModule(m.cfg, nil, m.history, &links[rank])
				call := allreduceOf(op, untouched(t, length), untouched(t, length))
				if call.InPlace = inPlace; inPlace {
					call.Src = call.Dst
				}
				if err := m.start(call); err != nil {
					t.Fatal(err)
				}
			}
			least, ticks := 2*length*(size-1)/size/perTick, 0
			for ; ticks < 2*least && slices.Contains(done, false); ticks++ {
				for rank, m := range n.modules {
					if links[rank].tick(perTick); (ticks+5*rank)%ticksPerLook == 0 {
						done[rank], _ = m.Advance() // an error shows as a call that takes too long
					}
				}
			}
			if ticks*95 > least*100 {
				t.Errorf("%d ranks, in place %v: %d ticks, where the links allow %d", size, inPlace, ticks, least)
			}
			n.close()
		}
	}
}

// BenchmarkOverhead times a call of 8 B between two ranks, over a transport that does nothing.
func BenchmarkOverhead(b *testing.B) {
	m, call, ctx := mirrored(b, new(mirror), apart(2)), allreduceOf(addFloats, make([]byte, 8), make([]byte, 8)), b.Context()
	for b.Loop() {
		if err := m.run(ctx, call); err != nil {
			b.Fatal(err)
		}
	}
}
