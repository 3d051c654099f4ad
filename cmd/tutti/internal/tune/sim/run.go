package sim

import (
	"container/heap"

	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/topo"
)

// A distance is how far apart two ranks of a node are.
type distance int

const (
	sameCache distance = iota
	sameDomain
	sameSocket
	otherSocket
)

func between(a, b topo.Domain) distance {
	switch {
	case a.Socket != b.Socket:
		return otherSocket
	case a.NUMA != b.NUMA:
		return sameSocket
	case a.Cache != b.Cache:
		return sameDomain
	}
	return sameCache
}

// What a node's distances cost is assumed, and not fitted: the microseconds for a cache line to come, and how many
// times longer than a rank's own bytes another's take.
var (
	lineTime = [...]float64{sameCache: 0.03, sameDomain: 0.09, sameSocket: 0.11, otherSocket: 0.2}
	slowdown = [...]float64{sameCache: 1, sameDomain: 2, sameSocket: 2, otherSocket: 3}
)

// A rank is one in a run.
type rank struct {
	*plan.Plan
	node, index     int
	iteration, next int // next is -1 before the iteration has begun
	cpu             float64

	posted   map[int]bool    // by message
	readers  map[int][]*rank // that wait for one
	segments []*segment
	crossing *segment // nil unless it is under way
	atGate   bool     // the loop waits for that
}

// A run is a simulation by discrete events.
type run struct {
	Model
	*Call
	ranks  []rank
	links  []link
	now    float64
	agenda agenda
}

// Price returns the microseconds from a common start until the last rank is done.
func (c *Call) Price(m Model) float64 {
	r := &run{Model: m, Call: c, ranks: make([]rank, len(c.plans)), links: make([]link, len(c.Layout.Nodes))}
	for i, p := range c.plans {
		r.ranks[i] = rank{Plan: p, next: -1, segments: make([]*segment, p.Segments)}
		if r.ranks[i].node, r.ranks[i].index = c.Layout.Place(i); p.Numbers > 0 {
			r.ranks[i].posted, r.ranks[i].readers = map[int]bool{}, map[int][]*rank{}
		}
	}
	for i := range r.ranks {
		r.loop(&r.ranks[i])
	}
	for len(r.agenda.events) > 0 {
		e := heap.Pop(&r.agenda).(*event)
		r.now = e.at
		e.happen()
	}
	return r.now
}

// compute takes the CPU for some time, once it is free.
func (r *run) compute(n *rank, cost float64, then func()) {
	n.cpu = max(n.cpu, r.now) + cost
	r.agenda.add(n.cpu, then)
}

// loop goes on to the next step that takes time or must wait.
func (r *run) loop(n *rank) {
	for ; ; n.iteration, n.next = n.iteration+1, -1 {
		if n.next < 0 {
			due, segment := n.Due(n.iteration)
			if n.atGate = due && n.crossing != nil; n.atGate || n.iteration == n.Iterations {
				return
			}
			if n.next = 0; segment >= 0 {
				n.crossing = n.segment(segment)
				r.advance(n)
			}
		}
		for ; n.next < len(n.Loop); n.next++ {
			s := &n.Loop[n.next]
			if bytes, active := s.In(n.iteration - s.Lag); active && s.Verb != plan.Release {
				r.perform(n, s, r.Work*float64(bytes))
				return
			}
		}
	}
}

func (r *run) perform(n *rank, s *plan.Step, cost float64) {
	message := n.iteration*n.Numbers + int(s.Number)
	if s.Verb == plan.Take || s.Verb == plan.Fetch {
		peer := &r.ranks[r.Layout.Nodes[n.node].At(int(s.Peer))]
		if !peer.posted[message] {
			peer.readers[message] = append(peer.readers[message], n)
			return
		}
		d, times := between(r.Domain(n.index), r.Domain(peer.index)), 0.0
		if s.Verb == plan.Take {
			times = -1 // the reduction that follows pays for as much
		}
		cost = lineTime[d] + cost*(times+slowdown[d])
	}
	r.compute(n, cost, func() {
		if n.next++; s.Verb == plan.Post {
			n.posted[message] = true
			for _, reader := range n.readers[message] {
				r.loop(reader)
			}
		}
		r.loop(n)
	})
}
