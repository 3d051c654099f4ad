package engine

import (
	"slices"

	"github.com/tutti/tutti/internal/coll"
	"github.com/tutti/tutti/internal/coll/executor"
	"github.com/tutti/tutti/internal/coll/plan"
	"github.com/tutti/tutti/internal/coll/planner"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/internal/rules"
	"github.com/tutti/tutti/internal/topo"
	"github.com/tutti/tutti/internal/wait"
)

// These bits give a communicator further contexts, which a program's receives do not match.
const (
	collectives = 1 << 63
	shrinking   = 1 << 62
)

// A roster is a communicator's members.
type roster struct {
	members ranks.List    // their ranks in the job
	layout  *ranks.Layout // of their ranks in the communicator
}

func (p *process) rosterOf(members ranks.List) roster { return roster{members, p.nodes.Among(members)} }

// neighboursIn returns the index of this node in a roster's layout, and the ranks on it of its members.
func (p *process) neighboursIn(r roster) (node int, neighbours []int) {
	node = r.layout.Node(r.members.Index(p.cfg.Rank))
	neighbours = r.layout.Nodes[node].Ints()
	for i, member := range neighbours {
		neighbours[i], _ = slices.BinarySearch(p.node.Ranks, r.members.At(member))
	}
	return node, neighbours
}

// join returns this rank's side of a communicator.
func (p *process) join(t ticket, d draft) *Comm {
	p.comms.Add(1)
	_, neighbours := p.neighboursIn(d.roster)
	c := &Comm{rank: d.members.Index(p.cfg.Rank), size: d.members.Len(), core: &core{
		process: p, id: t.id, roster: d.roster, wire: d.wire, fellBack: t.lacks != nothing,
		group:  p.node.Join(t.charter, neighbours, slices.Index(neighbours, p.node.Rank)),
		ledger: coll.Ledger{Record: new(coll.Record), Name: coll.Name(t.id), Rank: p.cfg.Rank, Blame: p.blame},
	}}
	c.watch = callWatch{vigil: vigil{process: p}, core: c.core}
	c.waitAs(p.node.Policy)
	x := &c.exchange
	x.policy, x.vigil = c.polling, vigil{process: p}
	if x.policy.Observer = &x.vigil; p.network != nil {
		p.notices.subscribe(c.id)
	}

	if len(neighbours) > 1 && !c.fellBack {
		c.port = p.space.Join(c.group, t.board, &c.ledger)
	}
	c.executor = executor.New(executor.Config{
		Port: c.port, LongestCached: p.space.LongestCached(), Ledger: &c.ledger,
		Transport: c.wire, Context: c.id | collectives, Members: c.members, Await: c.await,
	})
	c.follow(d.book)
	return c
}

// follow sets the rules for further calls.
func (c *Comm) follow(book *rules.Book) {
	g := c.group
	cfg := planner.Config{
		Layout: c.layout, Rank: c.rank, Rules: &book.Tables, Flat: c.fellBack, Reproducible: c.process.cfg.Settings.Reproducible,
		Domain: func(member int) topo.Domain { return g.Domain(g.Members[member]) }, Crowding: plan.DivideUp(g.Size, g.CPUs),
		SingleCopy: g.SingleCopy,
	}
	if c.port != nil {
		cfg.Depth = c.port.Depth()
	}
	c.book, c.planner = book, planner.New(cfg)
}

// waitAs sets how collectives wait.
func (c *core) waitAs(policy wait.Policy) {
	policy.Observer = &c.watch
	c.group.Policy, c.polling = policy, policy
	c.polling.Costly = c.process.network != nil && !c.process.network.onFabric()
}
