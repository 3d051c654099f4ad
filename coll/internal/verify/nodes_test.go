package verify

import (
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/coll/hier"
	"github.com/tutti/tutti/coll/sm"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/plan/planner"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/internal/topo"
)

// randomMachine has caches, domains and sockets of any size, over which ranks lie in order or in turn.
func randomMachine(r *rand.Rand, layout *ranks.Layout) planner.Config {
	perCache, caches, domains, step := 1+r.IntN(12), 1+r.IntN(4), 1+r.IntN(4), []int{1, 1, 7}[r.IntN(3)]
	rules := defaults
	return planner.Config{Layout: layout, Rules: &rules, Node: plan.Node{Depth: []int{4, 128}[r.IntN(2)], Crowding: []int{1, 1, 2, 30}[r.IntN(4)], SingleCopy: r.IntN(2) == 0, Domain: func(member int) topo.Domain {
		cache := member * step % layout.Most / perCache
		return topo.Domain{Cache: int32(cache), NUMA: int32(cache / caches), Socket: int32(cache / caches / domains)}
	}}}
}

// sizedTrial has buffers of any length up to some windows. Reductions get there with long elements.
func sizedTrial(r *rand.Rand, kind coll.Kind, size int) *trial {
	t := randomTrial(r, kind, size, 0)
	cells := max(300_000/size, 8_000)
	if kind.Reduces() {
		t.unit, t.ordered = []int{1, 3, 8, 64, 1000, 4096, 4096, 200_000}[r.IntN(8)], r.IntN(3) == 0
		cells = min(cells/4, 4<<20/t.unit)
	}
	if t.is(blocksInSrc | blocksInDst) {
		cells /= size
	}
	t.count = r.IntN(cells+2) >> []int{0, 0, 3, 6, 10}[r.IntN(5)]
	return t
}

func verifyOn(t *testing.T, tr *trial, cfg planner.Config, what any) {
	t.Helper()
	skipUnderRace(t)
	claim := reorders
	if cfg.Reproducible {
		claim = fromTheLeft
	} else if tr.ordered {
		claim = keepsOrder
	}
	if err := verify(tr, cfg, claim, nil); err != nil {
		t.Fatalf("%v, depth %d, reproducible %v, %v: %v", what, cfg.Depth, cfg.Reproducible, tr, err)
	}
}

// everySmallTrial has each number of ranks up to 20 with each root, and with and without an order to keep.
func everySmallTrial(r *rand.Rand, kind coll.Kind) iter.Seq[*trial] {
	return func(yield func(*trial) bool) {
		for size := 1; size <= 20; size++ {
			for root := 0; root == 0 || root < size && kind.Rooted(); root++ {
				for _, ordered := range []bool{false, kind.Reduces()} {
					tr := randomTrial(r, kind, size, 1+r.IntN(size+2))
					if tr.root, tr.ordered = root, ordered; !yield(tr) {
						return
					}
				}
			}
		}
	}
}

func TestEveryAlgorithmOfANodeIsRight(t *testing.T) {
	for kind := range plan.Kinds {
		for _, name := range sm.Component.Algorithms(kind) {
			t.Run(fmt.Sprint(kind, "=", name), func(t *testing.T) {
				t.Parallel()
				r := newRand(t)
				for i := range *trials {
					size := 1 + r.IntN([]int{4, 9, 9, 40, 40, 260}[i%6])
					cfg := randomMachine(r, ranks.Even(size, 1))
					algorithm := name
					if _, err := smComponent.Parse(kind, name+":4K"); err == nil && r.IntN(2) == 0 {
						algorithm += ":4K"
					}
					cfg.Rules.Node, cfg.Reproducible = must(plan.Compile(smComponent, forcing(kind, algorithm))), r.IntN(4) == 0
					verifyOn(t, sizedTrial(r, kind, size), cfg, algorithm)
				}
				rules := must(plan.Compile(smComponent, forcing(kind, name)))
				for tr := range everySmallTrial(r, kind) {
					cfg := randomMachine(r, ranks.Even(tr.size, 1))
					cfg.Rules.Node = rules
					verifyOn(t, tr, cfg, name)
				}
			})
		}
	}
}

// randomLayout has nodes of equal size or not, with ranks in order, in turn or anyhow.
func randomLayout(r *rand.Rand, most int) *ranks.Layout {
	count, each, even := 2+r.IntN(4), 1+r.IntN(most), r.IntN(3) > 0
	var nodeOf []int
	for node := range count {
		if !even {
			each = 1 + r.IntN(most)
		}
		nodeOf = append(nodeOf, slices.Repeat([]int{node}, each)...)
	}
	if r.IntN(3) == 0 {
		r.Shuffle(len(nodeOf), func(i, j int) { nodeOf[i], nodeOf[j] = nodeOf[j], nodeOf[i] })
	}
	nodes := make([]ranks.List, count)
	for rank, node := range nodeOf {
		nodes[node].Append(rank)
	}
	slices.SortFunc(nodes, func(a, b ranks.List) int { return a.At(0) - b.At(0) })
	return ranks.NewLayout(nodes)
}

func TestEveryCollectiveAcrossNodesIsRight(t *testing.T) {
	for kind := range plan.Kinds {
		t.Run(kind.String(), func(t *testing.T) {
			t.Parallel()
			r := newRand(t)
			for i := range 2 * *trials {
				cfg := randomMachine(r, randomLayout(r, []int{2, 2, 4, 20}[i%4]))
				if hier.Component.Algorithms(kind) != nil && r.IntN(2) == 0 {
					cfg.Rules.Leaders = must(plan.Compile(hierComponent, forcing(kind, plan.WithLeaders(1+r.IntN(12)))))
				}
				cfg.Reproducible = r.IntN(8) == 0
				verifyOn(t, sizedTrial(r, kind, cfg.Layout.Size), cfg, cfg.Layout.Nodes)
			}
		})
	}
}

func TestPipelinesGoRoundTheirSegments(t *testing.T) {
	r := newRand(t)
	for _, kind := range []coll.Kind{coll.Reduce, coll.Allreduce} {
		for leaders := 1; leaders <= 3; leaders++ {
			cfg := randomMachine(r, randomLayout(r, 6))
			cfg.Rules.Leaders = must(plan.Compile(hierComponent, forcing(kind, plan.WithLeaders(leaders))))
			tr := randomTrial(r, kind, cfg.Layout.Size, leaders*(1200+r.IntN(200)))
			tr.unit = 4096
			verifyOn(t, tr, cfg, cfg.Layout.Nodes)
		}
	}
}

// A bcast may cut its data anywhere, so these lengths and layouts are ones that it cuts between the verifier's cells.
func TestABcastGoesRoundItsSegments(t *testing.T) {
	for _, each := range []int{2, 4, 16} {
		for leaders := 1; leaders <= 2; leaders++ {
			cfg := randomMachine(newRand(t), ranks.Even(2*each, 2))
			cfg.Depth, cfg.Domain = 128, func(int) topo.Domain { return topo.Domain{} }
			cfg.Rules.Leaders = must(plan.Compile(hierComponent, forcing(coll.Bcast, plan.WithLeaders(leaders))))
			verifyOn(t, &trial{kind: coll.Bcast, size: 2 * each, count: leaders * 1280, unit: 4096, plain: true}, cfg, cfg.Layout.Nodes)
		}
	}
}

func TestVerifierCatchesMistakesInLoops(t *testing.T) {
	first := func(p *plan.Plan, verb plan.Verb) *plan.Step {
		return &p.Loop[slices.IndexFunc(p.Loop, func(s plan.Step) bool { return s.Verb == verb })]
	}
	for _, test := range []struct {
		mistake      string
		kind         coll.Kind
		nodes, count int
		tamper       func(*plan.Plan)
		want         error
	}{
		{"a reader is not named", coll.Allreduce, 1, 8, func(p *plan.Plan) { first(p, plan.Post).Readers = plan.Readers{} }, errStray},
		{"a sum is lent, and then overwritten", coll.Scan, 1, 8, func(p *plan.Plan) {
			if s := first(p, plan.Take); s.Peer == 0 {
				p.Loop = append(p.Loop, plan.Step{Verb: plan.Copy, Run: s.Run, To: plan.Place{Area: plan.Dst}, A: plan.Place{Area: plan.Src}})
				p.Loop[len(p.Loop)-2].Loan = plan.LendShared
			}
		}, errRace},
		{"a hole is read", coll.Allreduce, 1, 8, func(p *plan.Plan) { first(p, plan.Post).HoleTo = 1 }, errResult},
		{"nothing is released", coll.Allreduce, 1, 1 << 20, func(p *plan.Plan) {
			p.Loop = slices.DeleteFunc(p.Loop, func(s plan.Step) bool { return s.Verb == plan.Release })
		}, errDeadlock},
		{"the network starts early", coll.Allreduce, 2, 8, func(p *plan.Plan) { p.Lag = 0 }, errRace},
		{"a barrier leaves a rank out", coll.Barrier, 1, 0, func(p *plan.Plan) { p.Loop = p.Loop[:len(p.Loop)-1] }, errEarly},
	} {
		t.Run(test.mistake, func(t *testing.T) {
			tr := &trial{kind: test.kind, size: 4, count: test.count, unit: 1, plain: true}
			cfg := randomMachine(newRand(t), ranks.Even(tr.size, test.nodes))
			cfg.Depth, cfg.Crowding, cfg.Rules.Node = 4, 1, must(plan.Compile(smComponent, forcing(coll.Scan, "shm_doubling")))
			verifyOn(t, tr, cfg, "untouched")
			err := verify(tr, cfg, reorders, func(rank int, p *plan.Plan) {
				if rank > 0 || test.kind != coll.Scan {
					test.tamper(p)
				}
			})
			if !errors.Is(err, test.want) {
				t.Errorf("got %v, want %v", err, test.want)
			}
		})
	}
}
