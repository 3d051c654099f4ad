package engine

import (
	"slices"

	"github.com/tutti/tutti/internal/bootstrap"
	"github.com/tutti/tutti/internal/coll/board"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/mpool"
	"github.com/tutti/tutti/internal/node"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/internal/rules"
)

// A ticket is what a communicator's first member on a node, its founder there, hands the other members.
type ticket struct {
	id      uint64 // unique in the job; the first member's counts
	charter mpool.Offset[node.Charter]
	board   board.Board
	lacks   lack
}

// A lack is what a founder had no shared memory for.
type lack uint64

const (
	nothing lack = iota
	noBoard
	noCharter
)

// found returns a ticket for so many members on this node, even with an error.
func (p *process) found(members int) (t ticket, err error) {
	t.id = uint64(p.cfg.Rank)<<40 | (lastOwnID + p.founded.Add(1))
	if t.charter, err = p.node.Found(members); err != nil {
		t.lacks = noCharter
	} else if t.board, err = p.space.Found(members); err != nil {
		t.lacks = noBoard
	}
	return t, err
}

// A draft is all that a new communicator needs, but for its tickets.
type draft struct {
	roster
	wire Wire
	book *rules.Book
}

// ticketFor returns an empty ticket unless this rank is the founder on its node.
func (p *process) ticketFor(r roster) (own ticket) {
	if _, neighbours := p.neighboursIn(r); neighbours[0] == p.node.Rank {
		own, _ = p.found(len(neighbours)) // all members learn of a failure from the ticket
		p.space.Place(own.board, neighbours)
	}
	return own
}

// form makes a communicator, given the tickets of its founders.
func (p *process) form(d draft, ticketOf func(founder int) ticket) (*Comm, error) {
	node, neighbours := p.neighboursIn(d.roster)
	t, worst, lacks := ticketOf(d.layout.Nodes[node].At(0)), 0, nothing
	for _, its := range d.layout.Nodes {
		if founder := its.At(0); ticketOf(founder).lacks > lacks {
			worst, lacks = d.members.At(founder), ticketOf(founder).lacks
		}
	}
	if t.id, t.lacks = ticketOf(0).id, lacks; lacks == nothing {
		return p.join(t, d), nil
	}
	var own ticket
	if neighbours[0] == p.node.Rank {
		own = t
	}
	p.space.Dissolve(own.board, len(neighbours))
	if lacks == noCharter || d.wire == nil {
		p.node.Dissolve(own.charter, len(neighbours))
		return nil, p.blame(worst, fault.ErrNoMemory,
			"found no shared memory for another communicator; close some, or raise TUTTI_SHM_PER_RANK")
	}
	if worst == p.cfg.Rank && p.cfg.Host == nil {
		p.fellBack.Do(p.reportFallBack)
	}
	return p.join(t, d), nil
}

// Form makes a communicator of some ranks of the job, which all call it. They need not be c's, and c may be in use.
// Combine spans those ranks. The wire is the host's for the new communicator, if it has any.
func (c *Comm) Form(members ranks.List, combine bootstrap.Combine, wire Wire) (*Comm, error) {
	p := c.process
	r := p.rosterOf(members)
	tickets := make([]ticket, len(r.layout.Nodes))
	tickets[r.layout.Node(members.Index(p.cfg.Rank))] = p.ticketFor(r)
	if err := combine(Bytes(tickets), bootstrap.Max); err != nil {
		return nil, err // others may have joined, so what the ticket holds stays
	}
	made, err := p.form(draft{r, p.wireOr(wire), c.book}, func(founder int) ticket { return tickets[r.layout.Node(founder)] })
	// A host has its own handle for the world, and the first communicator like it is likely to be that.
	if err == nil && r.layout == p.nodes && !p.namedWorld.Swap(true) {
		made.ledger.Name = 0
	}
	return made, err
}

// CheckRanks returns an error unless the list is one that [Comm.Form] can take.
func (c *Comm) CheckRanks(members ranks.List) error {
	p := c.process
	if members.Len() == p.cfg.Size && members.IsSpaced(0, 1) {
		return nil
	}
	sorted := members.Ints()
	slices.Sort(sorted)
	if sorted[0] < 0 || sorted[len(sorted)-1] >= p.cfg.Size || len(slices.Compact(sorted)) < members.Len() || members.Index(p.cfg.Rank) < 0 {
		return fault.Argument("the ranks must differ, be from 0 to %d, and include this one", p.cfg.Size-1)
	}
	return nil
}
