package sim

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/coll/tuned"
	"github.com/tutti/tutti/internal/plan"
)

func call(t testing.TB, kind coll.Kind, ranks, bytes int, algorithm string) *Call {
	c, err := NewCall(plan.Query{Kind: kind, Ranks: ranks, Bytes: bytes}, algorithm)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func near(got, want, share float64) bool { return math.Abs(got-want) <= share*want }

func TestPricesAreThoseOfTheTextbook(t *testing.T) {
	const n = 1 << 20
	for _, test := range []struct {
		kind         coll.Kind
		ranks        int
		algorithm    string
		steps, bytes float64
	}{
		{coll.Barrier, 4096, "dissemination", 12, 0},
		{coll.Allreduce, 64, "recursive_doubling", 6, 6 * n},
		{coll.Allreduce, 64, "rabenseifner", 12, 2 * n * 63 / 64},
		{coll.Allreduce, 4096, "ring", 2 * 4095, 2 * n * 4095 / 4096},
		{coll.Allgather, 1024, "bruck", 10, n * 1023 / 1024},
		{coll.Bcast, 16, "chain:64K", 15, n + 14*(64<<10)},
		{coll.Gather, 16, "linear", 1, 15 * n},
		{coll.Scatter, 16, "linear", 1, 15 * n},
		{coll.Alltoall, 16, "bruck", 4, 4 * 8 * n},
	} {
		c := call(t, test.kind, test.ranks, n*int(min(1, test.bytes)), test.algorithm)
		if steps, bytes := c.Price(Model{Latency: 1}), c.Price(Model{Transfer: 1}); steps != test.steps || !near(bytes, test.bytes, 0.01) {
			t.Errorf("%+v: got %v steps and %v bytes", test, steps, bytes)
		}
	}
}

var ethernet = Model{Latency: 20, Overhead: 4, Transfer: 1e-3, Work: 1e-4}

func TestOneRankStandsForAllInLockstep(t *testing.T) {
	shortcuts := 0
	for kind := range plan.Kinds {
		for _, algorithm := range tuned.Component.Algorithms(kind) {
			for _, q := range []plan.Query{{Kind: kind, Ranks: 37, Bytes: 37 << 12}, {Kind: kind, Ranks: 48, Bytes: 48 * 8}} {
				if kind == coll.Barrier {
					q.Bytes = 0
				}
				whole, _ := newCall(q, algorithm, math.MaxInt)
				short, _ := newCall(q, algorithm, 0)
				if len(short.plans) == 1 {
					shortcuts++
				}
				if got, want := short.Price(ethernet), whole.Price(ethernet); !near(got, want, 0.1) || want < ethernet.Latency {
					t.Errorf("%+v, %s: got %v, want %v", q, algorithm, got, want)
				}
			}
		}
	}
	if shortcuts == 0 {
		t.Error("no algorithm took the shortcut")
	}
}

func TestFitOnFewRanksPredictsMany(t *testing.T) {
	noise := rand.New(rand.NewPCG(1, 1))
	var seen []Observation
	for _, algorithm := range []string{"recursive_doubling", "recursive_doubling:4", "ring"} {
		for _, bytes := range []int{8, 4 << 10, 64 << 10, 1 << 20} {
			c := call(t, coll.Allreduce, 4, bytes, algorithm)
			seen = append(seen, Observation{c, c.Price(ethernet) * (1 + 0.02*noise.NormFloat64())})
		}
	}
	seen[5].Microseconds *= 5
	m, _, err := Fit(seen)
	for _, c := range []*Call{call(t, coll.Allreduce, 100, 8, "circulant"), call(t, coll.Bcast, 100, 1<<20, "binary_tree")} {
		if err != nil || !near(c.Price(m), c.Price(ethernet), 0.08) {
			t.Errorf("%v (%v) gives %v, want %v", m, err, c.Price(m), c.Price(ethernet))
		}
	}
}

func TestCostTooSmallToSeeIsNotFittedAsNone(t *testing.T) {
	var seen []Observation
	for _, algorithm := range []string{"recursive_doubling", "ring"} {
		for _, bytes := range []int{8, 4 << 10, 64 << 10, 1 << 20} {
			c := call(t, coll.Allreduce, 2, bytes, algorithm)
			seen = append(seen, Observation{c, c.Price(Model{Latency: 5, Overhead: 2, Transfer: 2e-4})})
		}
	}
	if m, miss, err := Fit(seen); err != nil || miss > 0.1 || 1e-3/m.Work > 100 {
		t.Errorf("got %#v, missing by %v, %v", m, miss, err)
	}
}

func BenchmarkPriceAllreduceOn4096Nodes(b *testing.B) {
	for _, algorithm := range tuned.Component.Algorithms(coll.Allreduce) {
		b.Run(algorithm, func(b *testing.B) {
			for b.Loop() {
				call(b, coll.Allreduce, 4096, 1<<20, algorithm).Price(ethernet)
			}
		})
	}
}
