package tuned

import (
	"errors"
	"flag"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tutti/tutti/internal/coll"
)

var (
	seed       = flag.Uint64("seed", 1, "the seed of the random trials")
	exhaustive = flag.Bool("exhaustive", false, "verify at large sizes even the algorithms whose cost grows with the size's square")
)

func newRand(t *testing.T) *rand.Rand {
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("-seed %d", *seed)
		}
	})
	return rand.New(rand.NewPCG(*seed, 0))
}

// eachCandidate runs a subtest for each algorithm of each collective.
func eachCandidate(t *testing.T, test func(t *testing.T, c candidate, r *rand.Rand)) {
	for _, c := range candidates() {
		t.Run(c.String(), func(t *testing.T) {
			t.Parallel()
			test(t, c, newRand(t))
		})
	}
}

func mustVerify(t *testing.T, tr *trial, c choice) {
	t.Helper()
	if err := verify(tr, c, nil); err != nil {
		t.Fatalf("%v, %v: %v", c, tr, err)
	}
}

// cutsVectors reports whether the algorithm gives each rank a part of a vector that has no blocks.
func (c candidate) cutsVectors() bool {
	return !(blocksInSrc | blocksInDst).has(c.kind) &&
		slices.Contains([]string{"ring", "circulant", "rabenseifner", "scatter_allgather", "scatter_gather"}, c.name)
}

// fullCount returns a count that leaves few of the algorithm's messages empty, and gives a pipeline several segments.
func (c candidate) fullCount(size int) int {
	switch {
	case c.cutsVectors():
		return size + size/3
	case (blocksInSrc | blocksInDst).has(c.kind):
		return 1
	}
	return 11
}

func TestEveryAlgorithmIsRightAtEverySize(t *testing.T) {
	largest := 130
	if testing.Short() {
		largest = 34
	}
	eachCandidate(t, func(t *testing.T, c candidate, r *rand.Rand) {
		for size := 1; size <= largest; size++ {
			tr := randomTrial(r, c.kind, size, c.fullCount(size))
			mustVerify(t, tr, c.vary(r, tr))
		}
	})
}

func TestEveryAlgorithmIsRightForAnyRootAndCount(t *testing.T) {
	eachCandidate(t, func(t *testing.T, c candidate, r *rand.Rand) {
		for size := 1; size <= 9; size++ {
			for root := range size {
				// The longest has enough segments to go round the slots, and past the lookahead.
				for _, count := range []int{0, 1, size - 1, size + 1, 10 + r.IntN(25*c.fullCount(size))} {
					tr := randomTrial(r, c.kind, size, count)
					if c.kind.Rooted() {
						tr.root = root
					}
					mustVerify(t, tr, c.vary(r, tr))
				}
			}
		}
	})
}

// With -exhaustive, the proofs at 4,096 ranks have up to 84 million steps, and take some gigabytes. So they take turns.
func TestEveryAlgorithmIsRightForThousandsOfRanks(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	for _, c := range candidates() {
		t.Run(c.String(), func(t *testing.T) {
			r := newRand(t)
			for _, size := range []int{1000, 4096} {
				quadratic := c.cutsVectors() || !c.kind.Rooted() && (blocksInSrc|blocksInDst).has(c.kind)
				everyPair := c.name == "ring" || c.name == "pairwise" || c.kind == coll.Alltoall
				if !*exhaustive && (everyPair || quadratic && size > 1000) {
					t.Skipf("%d ranks need -exhaustive", size)
				}
				tr := randomTrial(r, c.kind, size, c.fullCount(size))
				mustVerify(t, tr, c.vary(r, tr))
			}
		})
	}
}

func TestVerifierCatchesMistakes(t *testing.T) {
	// on tampers with one rank's schedule.
	on := func(rank int, change func(s *schedule)) func(int, *schedule) {
		return func(r int, s *schedule) {
			if r == rank {
				change(s)
			}
		}
	}
	swapOperands := func(s *schedule) { w := &s.steps[work][len(s.steps[work])-1]; w.a, w.b = w.b, w.a }
	for _, test := range []struct {
		mistake, algorithm string
		kind               coll.Kind
		claim              order
		tamper             func(rank int, s *schedule)
		want               error
	}{
		{"a contribution is dropped", "ring", coll.Allreduce, reorders,
			on(1, func(s *schedule) { s.steps[work][0].b = span{} }), errResult},
		{"a contribution counts twice", "knomial", coll.Reduce, keepsOrder,
			on(0, func(s *schedule) { s.steps[work][0].b = s.steps[work][0].a }), errResult},
		{"the wrong block is sent", "pairwise", coll.Alltoall, keepsOrder,
			on(2, func(s *schedule) { s.steps[sends][0].a = s.steps[sends][1].a }), errResult},
		{"a copy is left out", "bruck", coll.Allgather, keepsOrder,
			on(2, func(s *schedule) { s.steps[work] = s.steps[work][:2] }), errResult},
		{"operands change places", "recursive_doubling", coll.Scan, keepsOrder, on(3, swapOperands), errOrder},
		{"order is claimed and not kept", "ring", coll.Allreduce, keepsOrder, nil, errOrder},
		{"one rank has other bits", "recursive_doubling", coll.Allreduce, reorders, on(3, swapOperands), errDifferent},
		{"a reduction does not wait for its operand", "knomial", coll.Reduce, keepsOrder,
			on(0, func(s *schedule) { s.steps[work][0].after = tally{} }), errRace},
		{"a buffer changes while it is sent", "recursive_doubling", coll.Allreduce, keepsOrder,
			on(0, func(s *schedule) { s.steps[work][1].after[sends] = 0 }), errRace},
		{"the input is written", "linear", coll.Gather, keepsOrder,
			on(0, func(s *schedule) { s.steps[receives][0].to = s.steps[work][0].a }), errStray},
		{"a send runs past its buffer", "chain", coll.Bcast, keepsOrder,
			on(0, func(s *schedule) { s.steps[sends][0].a.at++ }), errStray},
		{"a message is short", "chain", coll.Bcast, keepsOrder,
			on(0, func(s *schedule) { s.steps[sends][0].a.n-- }), errLengths},
		{"a message goes to the wrong rank", "knomial", coll.Bcast, keepsOrder,
			on(2, func(s *schedule) { s.steps[sends][0].peer = 1 }), errDeadlock},
		{"all send before they receive", "ring", coll.Allgather, keepsOrder,
			func(_ int, s *schedule) { s.steps[receives][0].after[sends] = 1 }, errDeadlock},
		{"a round does not wait for the last", "dissemination", coll.Barrier, keepsOrder,
			on(1, func(s *schedule) { s.steps[sends][1].after = tally{} }), errEarly},
	} {
		t.Run(test.mistake, func(t *testing.T) {
			tr := &trial{kind: test.kind, size: 4, count: 8, unit: 1, plain: true}
			c := mustParse(t, test.kind, test.algorithm)
			mustVerify(t, tr, c)
			claiming := *c.algorithm
			claiming.order, c.algorithm = test.claim, &claiming
			if err := verify(tr, c, test.tamper); !errors.Is(err, test.want) {
				t.Errorf("got %v, want %v", err, test.want)
			}
		})
	}
}

// planOf returns a rank's plan for a call with n bytes in each buffer, which need not exist.
func planOf(c candidate, rank, size, n int) *plan {
	s := &shape{kind: c.kind, unit: 1, srcBytes: n, dstBytes: n, overlap: inPlace}
	switch {
	case (blocksInSrc &^ blocksInDst).has(c.kind):
		s.dstBytes /= size
	case (blocksInDst &^ blocksInSrc).has(c.kind):
		s.srcBytes /= size
	}
	return (&cache{rank: rank, size: size, rules: c.forced()}).planFor(s, &coll.Call{Kind: c.kind})
}

func TestPipelinesStaySmall(t *testing.T) {
	const size = 8
	for _, c := range candidates() {
		if c.parameter == none || c.parameter == radix {
			continue
		}
		for rank := range size {
			if p := planOf(c, rank, size, 32*mib); p.scratch+p.inbox > 4*mib {
				t.Errorf("%v: rank %d takes %d B of scratch for 32 MiB", c, rank, p.scratch+p.inbox)
			}
			if total := planOf(c, rank, size, 1<<44).total(); slices.Max(total[:]) > 3*mostSegments {
				t.Errorf("%v: rank %d takes %v steps for 16 TiB", c, rank, total)
			}
		}
	}
}

func TestBandwidthOptimalAllreducesSendNoMoreThanTheyMust(t *testing.T) {
	const block = 1 << 30 // so that lengths pass 2³¹ too
	for _, name := range []string{"ring", "circulant"} {
		c := mustParse(t, coll.Allreduce, name)
		for size := 2; size <= 20; size++ {
			sent := 0
			for _, s := range planOf(candidate{coll.Allreduce, c.algorithm}, size/2, size, size*block).steps[sends] {
				sent += s.a.n
			}
			if want := 2 * (size - 1) * block; sent != want {
				t.Errorf("%s at %d ranks sends %d B, want %d", name, size, sent, want)
			}
		}
	}
}
