package tune

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/tutti/tutti/cmd/tutti/internal/tune/sim"
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/rules"
)

// probes differ in their rounds, their messages in a round, and the bytes that they reduce, so they tell the model's
// costs apart. Each rank waits for all others in them, so calls cannot overlap.
var probes = []struct {
	kind      coll.Kind
	algorithm string
}{{coll.Allreduce, "recursive_doubling"}, {coll.Allreduce, "recursive_doubling:4"}, {coll.Allreduce, "ring"}, {coll.Allgather, "bruck"}}

const (
	leastProbes = 8
	// A model that misses its own probes by more than this share has nothing to say of other jobs.
	worstMiss = 0.5
)

// A predictor writes the network's rules for more nodes than the job has.
type predictor struct {
	*search
	nodes int
	seen  []sim.Observation
	model sim.Model
}

func (p *predictor) isWanted() bool { return p.job.nodes > 1 && p.nodes > p.job.nodes }

func (p *predictor) calibrate(ctx context.Context) error {
	if !p.isWanted() {
		return nil
	}
	for _, bytes := range []int{leastSize, 256 << 10, 16 << 10, 1 << 20} {
		for _, probe := range probes {
			q := rules.Call(probe.kind, p.job.nodes, bytes)
			if probe.kind == coll.Allgather {
				q = rules.Call(probe.kind, p.job.nodes, roundSize(bytes/p.job.nodes))
			}
			call, err := sim.NewCall(q, probe.algorithm)
			var times []float64
			// A long measurement has outlasted any hiccup, and needs no repeats.
			for err == nil && len(times) < 3 && (times == nil || times[0] < float64(sampleTime.Microseconds())) {
				var t float64
				t, err = p.time(ctx, rules.Stop{Layer: rules.Network, Query: q}, probe.algorithm)
				times = append(times, t)
			}
			if err != nil {
				return err
			}
			p.seen = append(p.seen, sim.Observation{Call: call, Microseconds: median(times)})
		}
	}
	return nil
}

// predict prices the job's points at each power of two of nodes, the smallest first.
func (p *predictor) predict(ctx context.Context, points []rules.Stop) (err error) {
	// The model has one rank on each link. It says nothing of a collective that all ranks take to the network.
	points = slices.DeleteFunc(slices.Clone(points), func(a rules.Stop) bool {
		return a.Layer != rules.Network || slices.ContainsFunc(points, func(b rules.Stop) bool {
			return b.Layer == a.Layer && b.Kind == a.Kind && b.Ranks != p.job.nodes
		})
	})
	if !p.isWanted() || len(points) == 0 {
		return nil
	}
	note := "Nothing is predicted for more nodes: the budget ended first."
	defer func() { p.report.notes = append(p.report.notes, note) }()
	if len(p.seen) < leastProbes {
		return nil
	}
	var miss float64
	if p.model, miss, err = sim.Fit(p.seen); err != nil {
		return err
	}
	if miss > worstMiss {
		note = fmt.Sprintf("Nothing is predicted for more nodes: the best model misses this network's times by %.0f %%.", 100*miss)
		return nil
	}
	for done := p.job.nodes; done < p.nodes; {
		nodes := coll.Range{From: done + 1, To: min(p.nodes, roundSize(4*(done+1))/4)}
		var decisions []decision
		for _, point := range points {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			point.Query = rules.Call(point.Kind, nodes.To, rules.Size(point.Query))
			d, err := p.judge(point, nodes)
			if err != nil {
				return err
			}
			decisions = append(decisions, d)
		}
		p.report.decisions, done = append(p.report.decisions, decisions...), nodes.To
		note = fmt.Sprintf("Predicted for up to %d nodes, by a model that fits within %.0f %%: %v.", done, 100*miss, p.model)
		if done < p.nodes { // it is the last note only if time runs out
			note += fmt.Sprintf("\nThe run ended before it reached %d nodes; raise --budget.", p.nodes)
		}
	}
	return nil
}

// judge leaves alone any rule that is neither a default nor itself a prediction.
func (p *predictor) judge(point rules.Stop, nodes coll.Range) (decision, error) {
	const leastGain = 1.05
	incumbent, _ := point.Layer.Choose(p.start, point.Query)
	d := decision{Stop: point, ranks: nodes, predicted: true, incumbent: incumbent.Algorithm}
	if !incumbent.Predicted && !slices.Contains(point.Layer.Defaults(), incumbent) {
		return d, nil
	}
	var failure error
	price := func(q plan.Query, algorithm string) float64 {
		call, err := sim.NewCall(q, algorithm)
		if err != nil {
			failure = err
			return math.Inf(1)
		}
		return call.Price(p.model)
	}
	bar := price(point.Query, d.incumbent) / leastGain
	for _, algorithm := range p.job.candidates(point) {
		// A later candidate must be clearly cheaper, so a parameter is given only where it matters.
		if cost := price(point.Query, algorithm); cost < bar {
			d.winner, bar = algorithm, cost/1.01
		}
	}
	// Some algorithms are good only at powers of two.
	odd := rules.Call(point.Kind, max(nodes.From, nodes.To-1), rules.Size(point.Query))
	if rival, _ := point.Layer.Choose(p.start, odd); d.winner != "" && price(odd, d.winner) > price(odd, rival.Algorithm) {
		d.ranks = just(nodes.To)
	}
	return d, failure
}
