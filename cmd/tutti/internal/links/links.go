// Package links times the links between a job's nodes, and each node's shared memory, and finds those that are slow.
package links

import (
	"context"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/ranks"
)

// A Report is what was measured, and what stands out.
type Report struct {
	Hosts     []string  `json:"hosts"`
	Transport string    `json:"transport"`
	Sampled   bool      `json:"sampled"` // not all pairs were timed
	Usual     Speed     `json:"usual"`   // between nodes
	UsualShm  Speed     `json:"usual_shared_memory"`
	Links     []Link    `json:"links"`
	Outliers  []Outlier `json:"outliers"`
}

// A Link leads from one node to another, or through the shared memory of one. Nodes are indices of the report's hosts.
type Link struct {
	pair
	Speed
}

type pair struct {
	From int `json:"from"`
	To   int `json:"to"`
}

func (p pair) isShm() bool { return p.From == p.To }

// A Speed is the best that was measured.
type Speed struct {
	Latency   float64 `json:"latency_us"` // half a round trip
	Bandwidth float64 `json:"bandwidth_mbit"`
}

// Run is collective. Rank 0 tells the others what to time, and gets the report.
func Run(ctx context.Context, world *tutti.Comm) (*Report, error) {
	comm := engine.Of(world)
	w := &worker{world: world, nodes: comm.Nodes()}
	if world.Rank() != 0 {
		for {
			if round, _, err := w.take(ctx, nil); err != nil || len(round) == 0 {
				return nil, err
			}
		}
	}
	var withShm []int
	for node, members := range w.nodes {
		if members.Len() > 1 {
			withShm = append(withShm, node)
		}
	}
	report, err := investigate(comm.Hosts(), withShm, func(round []pair) ([]Link, error) {
		_, links, err := w.take(ctx, round)
		return links, err
	})
	if err != nil {
		return nil, err
	}
	report.Transport = comm.DescribeTransport()
	_, _, err = w.take(ctx, nil)
	return report, err
}

// A worker is one rank's part in measuring.
type worker struct {
	world  *tutti.Comm
	nodes  []ranks.List
	buffer []byte
}

// take times rank 0's round, in which no node is twice. An empty one ends the work.
func (w *worker) take(ctx context.Context, round []pair) (_ []pair, links []Link, err error) {
	if round, err = tutti.BcastValue(ctx, w.world, round, 0); err != nil || len(round) == 0 {
		return nil, nil, err
	}
	var own Speed
	for _, p := range round {
		from, to := w.nodes[p.From].At(0), w.nodes[p.To].At(0)
		if p.isShm() {
			to = w.nodes[p.To].At(1)
		}
		switch w.world.Rank() {
		case from:
			own, err = w.send(ctx, to)
		case to:
			err = w.echo(ctx, from)
		}
	}
	if err != nil {
		return nil, nil, err
	}
	speeds, err := tutti.GatherValues(ctx, w.world, own, 0)
	if err != nil || w.world.Rank() != 0 {
		return round, nil, err
	}
	for _, p := range round {
		links = append(links, Link{p, speeds[w.nodes[p.From].At(0)]})
	}
	return round, links, nil
}
