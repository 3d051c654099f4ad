package tune

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/cmd/tutti/internal/tune/sim"
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/rules"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func bookAt(path string) *rules.Book { return must(rules.New(must(rules.Load(path)))) }

func chosen(book *rules.Book, p rules.Stop) string {
	r, _ := p.Layer.Choose(book, p.Query)
	return r.Algorithm
}

func configFor(t testing.TB, kinds ...coll.Kind) Config {
	return Config{Output: filepath.Join(t.TempDir(), "rules"), Budget: time.Hour, Kinds: kinds}
}

type costs func(q plan.Query, algorithm string) float64

// noisy returns a stopwatch with a few percent of noise, a slow drift, and a hiccup in one measurement of twenty.
func noisy(cost costs, seed uint64, count *int) stopwatch {
	random := rand.New(rand.NewPCG(seed, 0))
	return func(_ context.Context, p rules.Stop, list []coll.Rule) (float64, error) {
		*count++
		t := cost(p.Query, list[0].Algorithm) * math.Exp(0.03*random.NormFloat64()+0.2*math.Sin(float64(*count)/200))
		if random.IntN(20) == 0 {
			t *= 3
		}
		return t, nil
	}
}

// arbitrary gives each algorithm a latency and a bandwidth of its own.
func arbitrary(q plan.Query, algorithm string) float64 {
	name := fnv.New64a()
	fmt.Fprint(name, q.Kind, algorithm)
	random := rand.New(rand.NewPCG(name.Sum64(), 0))
	return math.Exp(1.5*random.Float64()) + float64(q.Bytes)/3e4*math.Exp(1.5*random.Float64())
}

var fourByFour = layout{ranks: 16, nodes: 4, largestNode: 4}

func TestSearchNearsTheBestAndHarmsNothing(t *testing.T) {
	defaults := must(rules.New(nil))
	for seed := range uint64(3) {
		cfg, count := configFor(t, coll.Allreduce, coll.Bcast, coll.Alltoall), 0
		must(lead(t.Context(), cfg, fourByFour, nil, noisy(arbitrary, seed, &count)))
		tuned, points := bookAt(cfg.Output), fourByFour.points(defaults, must(cfg.calls(16)))
		var before, after, field float64
		for _, p := range points {
			best := math.Inf(1)
			for _, algorithm := range fourByFour.candidates(p) {
				best, field = min(best, arbitrary(p.Query, algorithm)), field+1
			}
			was, is := arbitrary(p.Query, chosen(defaults, p)), arbitrary(p.Query, chosen(tuned, p))
			if before, after = before+math.Log(was/best), after+math.Log(is/best); is > was {
				t.Errorf("seed %d: %+v went from %v to %v", seed, p.Query, was, is)
			}
		}
		before, after = math.Exp(before/float64(len(points))), math.Exp(after/float64(len(points)))
		if before < 1.3 || after > 1.05 || float64(count) > 10*field {
			t.Errorf("seed %d: from %.3f to %.3f times the best, with %d measurements of %v candidates", seed, before, after, count, field)
		}
	}
}

func TestNoiseAloneChangesNothing(t *testing.T) {
	cfg := configFor(t)
	report := must(lead(t.Context(), cfg, fourByFour, nil, noisy(func(plan.Query, string) float64 { return 1 }, 1, new(int))))
	if list := bookAt(cfg.Output).Rules; len(list) > 0 || len(report.decisions) < 50 {
		t.Errorf("%d points gave %v", len(report.decisions), list)
	}
}

func TestLuckInTheScreeningDoesNotCount(t *testing.T) {
	timed := 0
	c := contest{"old", func(algorithm string) (float64, error) {
		if algorithm == "new" {
			if timed++; timed <= 3 {
				return 0.5, nil
			}
		}
		return 1, nil
	}}
	finalists := must(c.screen([]string{"new"}))
	if won, _, _, _ := c.duel("new"); len(finalists) != 1 || won {
		t.Errorf("the finalists are %v, and the duel's outcome %v", finalists, won)
	}
}

var twoNodes = layout{ranks: 2, nodes: 2, largestNode: 1}

// crossing makes circulant the best from 100 KiB to 700 KiB, and the worst elsewhere.
func crossing(q plan.Query, algorithm string) float64 {
	switch {
	case algorithm != "circulant":
		return 2
	case q.Bytes > 100<<10 && q.Bytes < 700<<10:
		return 1
	}
	return 9
}

func TestCrossoversAreFoundBetweenTheSizes(t *testing.T) {
	cfg := configFor(t, coll.Allreduce)
	var table strings.Builder
	err := must(lead(t.Context(), cfg, twoNodes, nil, noisy(crossing, 1, new(int)))).Write(&table)
	if got := rules.Format(bookAt(cfg.Output).Rules); !strings.HasSuffix(strings.Join(strings.Fields(got), " "), "algorithm allreduce 2 96K-768K circulant") {
		t.Errorf("got:\n%s", got)
	}
	if got := strings.Join(strings.Fields(table.String()), " "); err != nil || !strings.Contains(got, "allreduce network 2 512K ring:512K") {
		t.Errorf("got %v:\n%s", err, &table)
	}
}

func TestInterruptionKeepsOldRulesAndNewOnes(t *testing.T) {
	const old = "tutti rules 1\nbcast 64 * chain # mine\n"
	for _, test := range []struct{ at, rules int }{{8, 1}, {1 << 20, 2}} {
		cfg := configFor(t, coll.Allreduce)
		must(0, os.WriteFile(cfg.Output, []byte(old), 0o640))
		ctx, interrupt := context.WithCancel(t.Context())
		_, err := lead(ctx, cfg, twoNodes, nil, noisy(func(q plan.Query, algorithm string) float64 {
			if q.Bytes == test.at {
				interrupt()
			}
			return crossing(q, algorithm)
		}, 1, new(int)))
		interrupt()
		list, original := bookAt(cfg.Output).Rules, cfg.Output+strings.Repeat("~", test.rules-1)
		if !errors.Is(err, context.Canceled) || !strings.HasPrefix(err.Error(), "interrupted; ") || len(list) != test.rules || list[len(list)-1].Algorithm != "chain" {
			t.Errorf("interrupted at %d bytes: got %v, %v", test.at, list, err)
		}
		if string(must(os.ReadFile(original))) != old || must(os.Stat(cfg.Output)).Mode() != 0o640 {
			t.Errorf("interrupted at %d bytes: the file's text or mode is lost", test.at)
		}
	}
}

func TestAnotherKindOfFileIsNotOverwritten(t *testing.T) {
	cfg := configFor(t)
	must(0, os.WriteFile(cfg.Output, []byte("a thesis"), 0o666))
	if _, err := lead(t.Context(), cfg, twoNodes, nil, nil); err == nil || string(must(os.ReadFile(cfg.Output))) != "a thesis" {
		t.Errorf("got %v", err)
	}
}

func TestASpentBudgetIsNoError(t *testing.T) {
	cfg := configFor(t, coll.Allreduce)
	cfg.Budget = -time.Second
	if report, err := lead(t.Context(), cfg, twoNodes, nil, nil); err != nil || report.unvisited != len(ladder) {
		t.Errorf("got %+v, %v", report, err)
	}
}

const stats = `solving
[0] tutti: allreduce served=1001 passed=3 bytes=9 sizes=4:1000,1M:1 passed_for_op=64:3
tutti: alltoallv served=1 passed=0 bytes=9 sizes=8:1
tutti: reduce_scatterv served=9 passed=8 bytes=9 sizes=256K:1 passed_for_rules=256K:8
`

func TestStatsGiveAProgramsCallsByCost(t *testing.T) {
	want := []plan.Query{{Kind: coll.Allreduce, Ranks: 4, Bytes: 8}, {Kind: coll.ReduceScatter, Ranks: 4, Bytes: 256 << 10}, {Kind: coll.Allreduce, Ranks: 4, Bytes: 1 << 20}}
	if got, err := parseStats("f", stats, usualKinds, 4); !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	for text, want := range map[string]string{"solving": "f has no call", "\ntutti: bcast served=1 sizes=8:x": `f:2: "8:x" is not`} {
		if _, err := parseStats("f", text, usualKinds, 4); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func FuzzParseStats(f *testing.F) {
	f.Add(stats)
	f.Fuzz(func(t *testing.T, text string) {
		calls, _ := parseStats("f", text, usualKinds, 4)
		for _, call := range calls {
			if call.Bytes < 0 || rules.Size(call) > largestSize {
				t.Errorf("%q gives %v", text, call)
			}
		}
	})
}

func TestPredictionsFollowTheNetwork(t *testing.T) {
	distant := sim.Model{Latency: 2000, Overhead: 1, Transfer: 1e-3, Work: 1e-4}
	price := func(q plan.Query, algorithm string) float64 { return must(sim.NewCall(q, algorithm)).Price(distant) }
	cfg, job := configFor(t, coll.Allreduce), layout{ranks: 4, nodes: 4, largestNode: 1}
	cfg.Sizes, cfg.Predict = []int{8, 64 << 10}, 16
	must(lead(t.Context(), cfg, job, nil, func(_ context.Context, p rules.Stop, list []coll.Rule) (float64, error) {
		return price(p.Query, list[0].Algorithm), nil
	}))
	for _, size := range cfg.Sizes {
		// With so much latency, one round is best.
		if r, _ := rules.Network.Choose(bookAt(cfg.Output), rules.Call(coll.Allreduce, 16, size)); r.Algorithm != "recursive_doubling:16" || !r.Predicted {
			t.Errorf("%d bytes: got %+v", size, r)
		}
	}
}

func TestPredictionThatIsCutShortSaysWhy(t *testing.T) {
	network := sim.Model{Latency: 20, Overhead: 1, Transfer: 1e-3, Work: 1e-4}
	cfg, job := configFor(t, coll.Allreduce), layout{ranks: 4, nodes: 4, largestNode: 1}
	s := must(newSearch(cfg.Output, nil, job, func(_ context.Context, p rules.Stop, list []coll.Rule) (float64, error) {
		return must(sim.NewCall(p.Query, list[0].Algorithm)).Price(network), nil
	}))
	pred := predictor{search: s, nodes: 128}
	must(0, pred.calibrate(t.Context()))
	ctx := endsWhen{t.Context(), func() bool { return len(s.report.decisions) > 0 }}
	_ = pred.predict(ctx, []rules.Stop{{Layer: rules.Network, Query: rules.Call(coll.Allreduce, 4, 8)}})
	s.report.unvisited = 1
	var text strings.Builder
	must(0, s.report.Write(&text))
	for _, want := range []string{"up to 8 nodes", "before it reached 128 nodes; raise --budget", " µs", "1 more point;"} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("%q is not in:\n%s", want, &text)
		}
	}
}

type endsWhen struct {
	context.Context
	ended func() bool
}

func (c endsWhen) Err() error {
	if c.ended() {
		return context.DeadlineExceeded
	}
	return nil
}

func TestPredictionsThatAgreeShareARule(t *testing.T) {
	var decisions []decision
	for _, ranks := range []coll.Range{{From: 5, To: 8}, {From: 9, To: 16}, just(32)} {
		p := rules.Stop{Layer: rules.Network, Query: rules.Call(coll.Bcast, ranks.To, 64)}
		decisions = append(decisions, decision{Stop: p, ranks: ranks, predicted: true, winner: "chain"})
	}
	if got := draft(decisions, nil); len(got) != 2 || got[0].Ranks != (coll.Range{From: 5, To: 16}) {
		t.Errorf("got %v", got)
	}
}

func TestHostJobWithoutResultsIsAnError(t *testing.T) {
	_, err := compareHost(t.Context(), configFor(t, coll.Bcast), twoNodes, func(context.Context, string, bench.Config) error { return nil })
	if err == nil || !strings.Contains(err.Error(), "gave no time for bcast") {
		t.Errorf("got %v", err)
	}
}

func TestHostGetsTheCallsThatItWins(t *testing.T) {
	cfg, jobs := configFor(t, coll.Bcast, coll.Gather), 0
	must(compareHost(t.Context(), cfg, twoNodes, func(_ context.Context, server string, cells bench.Config) error {
		jobs++
		for _, cell := range must(bench.Cells(cells, 2)) {
			result := bench.Result{Cell: cell, Microseconds: 2}
			if server == "tutti" && (cell.Op != "bcast" || cell.Bytes < 1<<20) {
				result.Microseconds = 1
			} else if server == "tutti" {
				result.Microseconds = 3
			}
			cells.Progress(result)
		}
		return nil
	}))
	if list := bookAt(cfg.Output).Rules; len(list) != 1 || list[0].Algorithm != "host" || list[0].Bytes.From != 512<<10 || jobs > 30 {
		t.Errorf("%d jobs gave %v", jobs, list)
	}
}
