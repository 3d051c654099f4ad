package engine

import (
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/kernel/element"
	"github.com/tutti/tutti/internal/plan"
)

// SetEdges gives the communicator a graph for Neighbor calls. A negative peer is nobody. Several edges between two ranks
// pair up in order, except that on a grid what is sent downwards comes from above.
func (c *Comm) SetEdges(from, to []int, isGrid bool) {
	c.graph = plan.Graph{To: to, From: make([]plan.Source, len(from))}
	c.links = &links{graph: &c.graph, isGrid: isGrid}
	for i, peer := range from {
		c.graph.From[i].Peer = peer
	}
}

// Degree returns the length of a Neighbor call's lists.
func (c *Comm) Degree() int { return max(len(c.graph.From), len(c.graph.To), 1) }

// links are how a graph's members learn which of its sender's edges each of their own is.
type links struct {
	graph  *plan.Graph
	isGrid bool
	heard  [][]int32 // from each member: how many outgoing edges it has, and then which lead here
}

// call returns the alltoallv that tells them.
func (l *links) call(size int) *coll.Call {
	told := make([][]int32, size)
	l.heard = make([][]int32, size)
	for rank := range size {
		told[rank], l.heard[rank] = []int32{int32(len(l.graph.To))}, []int32{0}
	}
	for i, peer := range l.graph.To {
		if peer >= 0 {
			told[peer] = append(told[peer], int32(i))
		}
	}
	for _, e := range l.graph.From {
		if e.Peer >= 0 {
			l.heard[e.Peer] = append(l.heard[e.Peer], 0)
		}
	}
	buffer := func(lists [][]int32) (b coll.Buffer) {
		for _, list := range lists {
			b.Blocks = append(b.Blocks, element.Bytes(list))
		}
		return b
	}
	return &coll.Call{Kind: coll.Alltoallv, Src: buffer(told), Dst: buffer(l.heard)}
}

// enter completes the graph, after that call.
func (l *links) enter() {
	for _, list := range l.heard {
		l.graph.Most = max(l.graph.Most, int(list[0]))
	}
	for i := range l.graph.From {
		e := &l.graph.From[i]
		if l.isGrid {
			e = &l.graph.From[i^1]
		}
		if e.Peer >= 0 {
			l.heard[e.Peer] = l.heard[e.Peer][1:]
			e.Index = int(l.heard[e.Peer][0])
		}
	}
}

// checkLoops compares the two ends of the edges from this rank to itself, which no message does.
func (c *Comm) checkLoops() error {
	for i, e := range c.graph.From {
		if e.Peer != c.rank {
			continue
		}
		if sent, room := len(c.call.Src.Blocks[e.Index]), len(c.call.Dst.Blocks[i]); sent != room {
			return c.history.Fault(c.process.Rank, "rank %d sends %d B to itself, but receives %d B; the counts differ", c.process.Rank, sent, room)
		}
	}
	return nil
}
