// Package hier runs collectives across nodes: through shared memory inside each, and by messages between them.
//
// The first rank of every node forms a lane, the second another, and so on as far as the smallest node goes. A short
// call crosses the network in the first lane alone. A long one is shared among the lanes, so that several ranks of a
// node copy, reduce and drive the network at once.
package hier

import (
	"context"
	"fmt"
	"slices"

	"github.com/tutti/tutti/internal/coll"
	"github.com/tutti/tutti/internal/coll/tuned"
	"github.com/tutti/tutti/internal/mpool"
)

// A Config describes one member's side of a communicator.
type Config struct {
	Nodes [][]int // the members of each node, in rising order; the nodes are in the order of their first members
	Self  int
	Rules *Rules
	Local coll.Module // for the members of this node
	// Among returns a module for some members, this one included. All of them may share one context.
	Among func(members []int) *tuned.Module
}

type module struct {
	Config
	node, index int  // this member is Nodes[node][index]
	lanes       int  // the members of the smallest node
	inOrder     bool // each node holds consecutive members
	places      []place

	lane, flat *tuned.Module // lane is nil for a member of none

	ctx     context.Context
	call    coll.Call // a step of the current one
	width   int       // the lanes that it uses, or 0 if it is flat
	blocks  [][]byte
	scratch mpool.Scratch
}

type place struct{ node, index int32 }

// New returns a module, which takes Local over.
func New(cfg Config) coll.Module {
	members := slices.Concat(cfg.Nodes...)
	m := &module{Config: cfg, lanes: len(members), inOrder: slices.IsSorted(members), places: make([]place, len(members))}
	for node, its := range cfg.Nodes {
		m.lanes = min(m.lanes, len(its))
		for index, member := range its {
			m.places[member] = place{int32(node), int32(index)}
		}
	}
	m.node, m.index = int(m.places[m.Self].node), int(m.places[m.Self].index)
	m.blocks = make([][]byte, max(len(cfg.Nodes), m.neighbours()))

	slices.Sort(members)
	m.flat = cfg.Among(members)
	if m.index < m.lanes {
		lane := make([]int, len(cfg.Nodes))
		for node, its := range cfg.Nodes {
			lane[node] = its[m.index]
		}
		m.lane = cfg.Among(lane)
	}
	return m
}

// neighbours counts the members of this node.
func (m *module) neighbours() int { return len(m.Nodes[m.node]) }

func (m *module) Run(ctx context.Context, call *coll.Call) (err error) {
	m.ctx, m.width = ctx, 1
	switch kind := call.Kind; {
	case kind == coll.Barrier:
		err = m.barrier()
	case kind == coll.Bcast, (kind == coll.Reduce || kind == coll.Allreduce) && (m.inOrder || !call.Op.Ordered):
		err = m.pipeline(call)
	case (kind == coll.Allgather || kind == coll.Allgatherv) && m.hasLongBlocks(call):
		m.width = m.lanes
		err = m.allgather(call)
	default:
		// In the rest, most of the data is for one rank only, and gains nothing from a stop on the way.
		m.width = 0
		err = m.flat.Run(ctx, call)
	}
	m.ctx, m.call = nil, coll.Call{}
	clear(m.blocks)
	return err
}

func (m *module) step(call coll.Call) *coll.Call {
	m.call = call
	return &m.call
}

func (m *module) local(call coll.Call) error  { return m.Local.Run(m.ctx, m.step(call)) }
func (m *module) across(call coll.Call) error { return m.lane.Run(m.ctx, m.step(call)) }

func (m *module) barrier() error {
	barrier := coll.Call{Kind: coll.Barrier}
	err := m.local(barrier)
	if err == nil && m.index == 0 {
		err = m.across(barrier)
	}
	if err == nil {
		err = m.local(barrier)
	}
	return err
}

// Algorithm names the network's only on a member that took part in it, as the first of every node does.
func (m *module) Algorithm() string {
	switch {
	case m.width == 0:
		return m.flat.Algorithm()
	case m.index >= m.width:
		return fmt.Sprint(leaders, ":", m.width)
	}
	return fmt.Sprint(leaders, ":", m.width, "+", m.lane.Algorithm())
}

func (m *module) Close() {
	if m.lane != nil {
		m.lane.Close()
	}
	m.flat.Close()
	m.scratch.Free()
	m.Local.Close()
}
