package verify

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/coll/hier"
	"github.com/tutti/tutti/coll/sm"
	"github.com/tutti/tutti/coll/tuned"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/plan/planner"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/internal/testbed"
)

var (
	seed       = flag.Uint64("seed", 1, "the seed of the random trials")
	trials     = flag.Int("trials", 24, "how many each algorithm of a node gets")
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

// A candidate is one of the network's algorithms for one collective.
type candidate struct {
	kind coll.Kind
	name string
}

func (c candidate) String() string { return c.kind.String() + "=" + c.name }

func candidates() (all []candidate) {
	for kind := range plan.Kinds {
		for _, name := range tuned.Component.Algorithms(kind) {
			all = append(all, candidate{kind, name})
		}
	}
	return all
}

func (c candidate) takes(parameter int) bool {
	_, err := tunedComponent.Parse(c.kind, fmt.Sprint(c.name, ":", parameter))
	return err == nil
}

func (c candidate) hasSegments() bool { return c.takes(1 << 20) }

// vary returns the algorithm with a random parameter. Segments are short enough for the trial to have several.
func (c candidate) vary(r *rand.Rand, t *trial) string {
	switch {
	case c.hasSegments():
		return fmt.Sprint(c.name, ":", t.unit*(1+r.IntN(3)))
	case c.takes(2):
		return fmt.Sprint(c.name, ":", []int{2, 2, 3, 4, 2 + r.IntN(15)}[r.IntN(5)])
	}
	return c.name
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func forcing(kind coll.Kind, algorithm string) []coll.Rule {
	return []coll.Rule{plan.Default(plan.Ruled(kind), plan.Unlimited, plan.Unlimited, algorithm)}
}

var (
	hierComponent  = hier.Component.(plan.LeaderComponent)
	tunedComponent = tuned.Component.(plan.NetworkComponent)
	smComponent    = sm.Component.(plan.NodeComponent)
)

var defaults = planner.Rules{
	Leaders: must(plan.Compile(hierComponent, nil)), Network: must(plan.Compile(tunedComponent, nil)), Node: must(plan.Compile(smComponent, nil)),
}

// byMessages returns a job with one rank on each node, whose network has one algorithm.
func byMessages(kind coll.Kind, algorithm string, size int) planner.Config {
	rules := defaults
	rules.Network = must(plan.Compile(tunedComponent, forcing(kind, algorithm)))
	return planner.Config{Layout: ranks.Even(size, size), Rules: &rules}
}

func claimOf(kind coll.Kind, algorithm string) order {
	if must(tunedComponent.Parse(kind, algorithm)).Fits(plan.Query{Ordered: true}) {
		return keepsOrder
	}
	return reorders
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

func skipUnderRace(t *testing.T) {
	if testbed.Race {
		t.Skip("the verifier has one goroutine")
	}
}

func mustVerify(t *testing.T, tr *trial, c string) {
	t.Helper()
	skipUnderRace(t)
	if err := verify(tr, byMessages(tr.kind, c, tr.size), claimOf(tr.kind, c), nil); err != nil {
		t.Fatalf("%v, %v: %v", c, tr, err)
	}
}

// cutsVectors reports whether the algorithm gives each rank a part of a vector that has no blocks.
func (c candidate) cutsVectors() bool {
	return !(blocksInSrc | blocksInDst).Has(c.kind) &&
		slices.Contains([]string{"ring", "circulant", "rabenseifner", "scatter_allgather", "scatter_gather"}, c.name)
}

// fullCount returns a count that leaves few of the algorithm's messages empty, and gives a pipeline several segments.
func (c candidate) fullCount(size int) int {
	switch {
	case c.cutsVectors():
		return size + size/3
	case (blocksInSrc | blocksInDst).Has(c.kind):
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
	if !*exhaustive {
		testbed.Slow(t)
	}
	for _, c := range candidates() {
		t.Run(c.String(), func(t *testing.T) {
			r := newRand(t)
			for _, size := range []int{1000, 4096} {
				quadratic := c.cutsVectors() || !c.kind.Rooted() && (blocksInSrc|blocksInDst).Has(c.kind)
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
	on := func(rank int, change func(s *plan.Schedule)) func(int, *plan.Schedule) {
		return func(r int, s *plan.Schedule) {
			if r == rank {
				change(s)
			}
		}
	}
	swapOperands := func(s *plan.Schedule) { w := &s.Moves[work][len(s.Moves[work])-1]; w.A, w.B = w.B, w.A }
	for _, test := range []struct {
		mistake, algorithm string
		kind               coll.Kind
		claim              order
		tamper             func(rank int, s *plan.Schedule)
		want               error
	}{
		{"a contribution is dropped", "ring", coll.Allreduce, reorders,
			on(1, func(s *plan.Schedule) { s.Moves[work][0].B = plan.Span{} }), errResult},
		{"a contribution counts twice", "knomial", coll.Reduce, keepsOrder,
			on(0, func(s *plan.Schedule) { s.Moves[work][0].B = s.Moves[work][0].A }), errResult},
		{"the wrong block is sent", "pairwise", coll.Alltoall, keepsOrder,
			on(2, func(s *plan.Schedule) { s.Moves[sends][0].A = s.Moves[sends][1].A }), errResult},
		{"a copy is left out", "bruck", coll.Allgather, keepsOrder,
			on(2, func(s *plan.Schedule) { s.Moves[work] = s.Moves[work][:2] }), errResult},
		{"operands change places", "recursive_doubling", coll.Scan, keepsOrder, on(3, swapOperands), errOrder},
		{"order is claimed and not kept", "ring", coll.Allreduce, keepsOrder, func(int, *plan.Schedule) {}, errOrder},
		{"one rank has other bits", "recursive_doubling", coll.Allreduce, reorders, on(3, swapOperands), errDifferent},
		{"a reduction does not wait for its operand", "knomial", coll.Reduce, keepsOrder,
			on(0, func(s *plan.Schedule) { s.Moves[work][0].After = plan.Tally{} }), errRace},
		{"a buffer changes while it is sent", "recursive_doubling", coll.Allreduce, keepsOrder,
			on(0, func(s *plan.Schedule) { s.Moves[work][1].After[sends] = 0 }), errRace},
		{"the input is written", "linear", coll.Gather, keepsOrder,
			on(0, func(s *plan.Schedule) { s.Moves[receives][0].To = s.Moves[work][0].A }), errStray},
		{"a send runs past its buffer", "chain", coll.Bcast, keepsOrder,
			on(0, func(s *plan.Schedule) { s.Moves[sends][0].A.At++ }), errStray},
		{"a message is short", "chain", coll.Bcast, keepsOrder,
			on(0, func(s *plan.Schedule) { s.Moves[sends][0].A.N-- }), errLengths},
		{"a message goes to the wrong rank", "knomial", coll.Bcast, keepsOrder,
			on(2, func(s *plan.Schedule) { s.Moves[sends][0].Peer = 1 }), errDeadlock},
		{"all send before they receive", "ring", coll.Allgather, keepsOrder,
			func(_ int, s *plan.Schedule) { s.Moves[receives][0].After[sends] = 1 }, errDeadlock},
		{"a round does not wait for the last", "dissemination", coll.Barrier, keepsOrder,
			on(1, func(s *plan.Schedule) { s.Moves[sends][1].After = plan.Tally{} }), errEarly},
	} {
		t.Run(test.mistake, func(t *testing.T) {
			tr := &trial{kind: test.kind, size: 4, count: 8, unit: 1, plain: true}
			mustVerify(t, tr, test.algorithm)
			if err := verify(tr, byMessages(test.kind, test.algorithm, tr.size), test.claim, func(rank int, p *plan.Plan) { test.tamper(rank, &p.Last) }); !errors.Is(err, test.want) {
				t.Errorf("got %v, want %v", err, test.want)
			}
		})
	}
}

// planOf returns a rank's plan for a call with n bytes in each buffer, which need not exist.
func planOf(c candidate, rank, size, n int) *planner.Plan {
	s := &plan.Shape{Outline: plan.Outline{Kind: c.kind, Unit: 1, SrcBytes: n, DstBytes: n, Overlap: plan.InPlace}}
	switch {
	case (blocksInSrc &^ blocksInDst).Has(c.kind):
		s.DstBytes /= size
	case (blocksInDst &^ blocksInSrc).Has(c.kind):
		s.SrcBytes /= size
	}
	cfg := byMessages(c.kind, c.name, size)
	cfg.Rank = rank
	return planner.New(cfg).Shaped(s)
}

func TestPipelinesStaySmall(t *testing.T) {
	const size, mib, mostMoves = 8, 1 << 20, 3 * 512
	for _, c := range candidates() {
		if !c.hasSegments() {
			continue
		}
		for rank := range size {
			if p := planOf(c, rank, size, 32*mib); p.Last.Scratch+p.Last.Inbox > 4*mib {
				t.Errorf("%v: rank %d takes %d B of scratch for 32 MiB", c, rank, p.Last.Scratch+p.Last.Inbox)
			}
			if total := planOf(c, rank, size, 1<<44).Last.Total(); slices.Max(total[:]) > mostMoves {
				t.Errorf("%v: rank %d takes %v steps for 16 TiB", c, rank, total)
			}
		}
	}
}

func TestBandwidthOptimalAllreducesSendNoMoreThanTheyMust(t *testing.T) {
	const block = 1 << 30 // so that lengths pass 2³¹ too
	for _, name := range []string{"ring", "circulant"} {
		for size := 2; size <= 20; size++ {
			sent := 0
			for _, s := range planOf(candidate{coll.Allreduce, name}, size/2, size, size*block).Last.Moves[sends] {
				sent += s.A.N
			}
			if want := 2 * (size - 1) * block; sent != want {
				t.Errorf("%s at %d ranks sends %d B, want %d", name, size, sent, want)
			}
		}
	}
}
