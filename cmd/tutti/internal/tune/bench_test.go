package tune

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/rules"
	"github.com/tutti/tutti/internal/testbed"
	"github.com/tutti/tutti/tuttitest"
)

const command = "github.com/tutti/tutti/cmd/tutti"

// BenchmarkDefaultTune should take under a minute. It then reports the call that the rules slow down most, which should
// be by under 5 %, among all powers of two up to 4 MiB.
func BenchmarkDefaultTune(b *testing.B) {
	program := testbed.Build(b, command)
	var path string
	for b.Loop() {
		path = configFor(b).Output
		tuneTwoRanks(b, program, path)
	}
	defaults, tuned, worst := must(rules.New(nil)), bookAt(path), 1.0
	var cfg Config
	for size := leastSize; size <= 4<<20; size *= 2 {
		cfg.Sizes = append(cfg.Sizes, size)
	}
	withWorker(b, func(ctx context.Context, w *worker) {
		for _, p := range w.points(defaults, must(cfg.calls(w.ranks))) {
			worst = max(worst, ratio(ctx, w, p, chosen(tuned, p), chosen(defaults, p)))
		}
	})
	b.ReportMetric(float64(len(tuned.Rules)), "rules")
	b.ReportMetric(100*(worst-1), "%-worst-slowdown")
}

// BenchmarkTuneFromBadRules compares the geometric mean of the times, before and after, with that of an exhaustive
// search. After, it should be within 5 %.
func BenchmarkTuneFromBadRules(b *testing.B) {
	bad := must(rules.Force("allreduce=shm_sliced:4K, reduce=shm_sliced:4K, bcast=shm_tree:4K, alltoall=shm_paired:4K"))
	program := testbed.Build(b, command)
	for b.Loop() {
		cfg := configFor(b, coll.Allreduce, coll.Reduce, coll.Bcast, coll.Alltoall)
		must(0, rules.Save(cfg.Output, rules.Format(bad)))
		tuneTwoRanks(b, program, cfg.Output, "allreduce,reduce,bcast,alltoall")
		withWorker(b, func(ctx context.Context, w *worker) {
			start, tuned := must(rules.New(bad)), bookAt(cfg.Output)
			var before, after float64
			points := w.points(start, must(cfg.calls(w.ranks)))
			for _, p := range points {
				field := w.candidates(p)
				times := timeAll(ctx, w, p, field, 7)
				best := slices.MinFunc(field, func(a, b string) int { return cmp.Compare(median(times[a]), median(times[b])) })
				before += math.Log(ratio(ctx, w, p, chosen(start, p), best))
				after += math.Log(ratio(ctx, w, p, chosen(tuned, p), best))
			}
			b.ReportMetric(100*math.Expm1(before/float64(len(points))), "%-over-before")
			b.ReportMetric(100*math.Expm1(after/float64(len(points))), "%-over-after")
		})
	}
}

func tuneTwoRanks(b *testing.B, program, path string, args ...string) {
	cmd := exec.CommandContext(b.Context(), program, append([]string{"tune", "-n", "2", "-o", path}, args...)...)
	cmd.Env = testbed.Environ()
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
}

func withWorker(b *testing.B, lead func(context.Context, *worker)) {
	tuttitest.Run(b, 2, func(ctx context.Context, world *tutti.Comm) error {
		ctx = context.WithoutCancel(ctx) // it may take longer than a test
		w := must(newWorker(ctx, world))
		defer w.close()
		if world.Rank() != 0 {
			return w.serve(ctx)
		}
		lead(ctx, w)
		return w.stop(ctx)
	})
}

func timeAll(ctx context.Context, w *worker, p rules.Stop, algorithms []string, rounds int) map[string][]float64 {
	times := map[string][]float64{}
	for round := range rounds {
		for turn := range algorithms {
			a := algorithms[(round+turn)%len(algorithms)]
			times[a] = append(times[a], must(w.time(ctx, p, []coll.Rule{pin(p, a)})))
		}
	}
	return times
}

// ratio compares the times of two algorithms afresh.
func ratio(ctx context.Context, w *worker, p rules.Stop, a, b string) float64 {
	if a == b {
		return 1
	}
	times := timeAll(ctx, w, p, []string{a, b}, 15)
	for i := range times[a] {
		times[a][i] /= times[b][i]
	}
	return median(times[a])
}

// BenchmarkPredictionFor16Hosts tunes on 4 hosts with limited links, and compares what the rules then pick for 16 with
// every algorithm there. It should be within 15 % of the best.
func BenchmarkPredictionFor16Hosts(b *testing.B) {
	const size = 512 << 10
	program := testbed.Build(b, command)
	cluster := testbed.NewCluster(b, testbed.ClusterConfig{Hosts: 16, Rate: 100_000_000}) // two CPUs can keep up with that
	measure := func(kind coll.Kind, algorithm string) float64 {
		script := fmt.Sprintf("%s bench --hosts %s --per-node 1 --method barrier --format json --sizes %d --algorithm %s %v",
			program, cluster.Names(testbed.Ethernet), size, algorithm, kind)
		var report bench.Report
		must(0, json.Unmarshal([]byte(cluster.Head.Do(b, script)), &report))
		b.Logf("%v, %s: %.0f us", kind, algorithm, report.Results[0].Microseconds)
		return report.Results[0].Microseconds
	}
	for b.Loop() {
		path := filepath.Join(cluster.Home, "rules")
		b.Log(cluster.Head.Do(b, fmt.Sprintf("%s tune --hosts cn1,cn2,cn3,cn4 --per-node 1 --budget 40s --predict 16 --sizes %d -o %s allreduce bcast",
			program, size, path)))
		for _, kind := range []coll.Kind{coll.Allreduce, coll.Bcast} {
			pick := chosen(bookAt(path), rules.Stop{Layer: rules.Network, Query: rules.Call(kind, 16, size)})
			picked := measure(kind, pick)
			best := picked
			for _, algorithm := range rules.Network.Algorithms(kind) {
				if algorithm != pick {
					best = min(best, measure(kind, algorithm))
				}
			}
			b.ReportMetric(100*(picked/best-1), "%-over-best-"+kind.String())
		}
	}
}
