package engine

import (
	"slices"

	"github.com/tutti/tutti/internal/agree"
	"github.com/tutti/tutti/internal/board"
	"github.com/tutti/tutti/internal/engine/process"
	"github.com/tutti/tutti/internal/node"
	"github.com/tutti/tutti/internal/node/stall"
	"github.com/tutti/tutti/internal/plan/executor"
	"github.com/tutti/tutti/internal/plan/planner"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/internal/rules"
	"github.com/tutti/tutti/mpool"
	"github.com/tutti/tutti/transport"
)

// MembersOf returns some ranks of the job as a communicator's.
func MembersOf(p *process.Process, list ranks.List) Members {
	return Members{list, p.Nodes.Among(list)}
}

// Neighbours returns those on this rank's node, even before it knows of other nodes.
func Neighbours(p *process.Process) Members {
	return Members{ranks.Of(p.Node.Ranks...), ranks.Even(p.Node.Size, 1)}
}

// here returns the index of this rank's node in the layout, and the members on it by their ranks on the node.
func (m Members) here(p *process.Process) (node int, neighbours []int) {
	node = m.layout.Node(m.members.Index(p.Rank))
	neighbours = m.layout.Nodes[node].Ints()
	for i, member := range neighbours {
		neighbours[i], _ = slices.BinarySearch(p.Node.Ranks, m.members.At(member))
	}
	return node, neighbours
}

// A Location says where a communicator's shared state lies on one node. Its first member there allocates that, and
// tells the others.
type Location struct {
	ID    uint64 // of the communicator; unique in the job
	group mpool.Offset[node.GroupState]
	board board.Board
	lacks lack
}

// A lack is what there was no shared memory for.
type lack uint64

const (
	nothing lack = iota
	noBoard
	noGroup
)

// ReservedIDs is how many ids, from 0, are left for start-up to give.
const ReservedIDs = 64

// Allocate returns a location for so many members on this node, even with an error.
func Allocate(p *process.Process, members int) (l Location, err error) {
	l.ID = uint64(p.Rank)<<40 | (ReservedIDs + p.Serial.Add(1))
	if l.group, err = p.Node.Allocate(members); err != nil {
		l.lacks = noGroup
	} else if l.board, err = p.Space.Allocate(members); err != nil {
		l.lacks = noBoard
	}
	return l, err
}

// Place moves each neighbour's part of the state to its NUMA domain. It is for the member that has allocated it.
func (l Location) Place(p *process.Process, neighbours []int) { p.Space.Place(l.board, neighbours) }

// A Spec is all that a new communicator needs, but for its locations.
type Spec struct {
	Members
	Transport transport.Transport
	Rules     *rules.Book
}

// Join returns this rank's side of a communicator.
func Join(p *process.Process, l Location, spec Spec) *Comm {
	p.CommOpened()
	p.Hold(l.ID)
	_, neighbours := spec.here(p)
	size := spec.members.Len()
	c := &Comm{rank: spec.members.Index(p.Rank), size: size, core: &core{
		process: p, id: l.ID, Members: spec.Members, transport: spec.Transport, fellBack: l.lacks != nothing, setbacks: p.Setbacks.Load(),
		group:   p.Node.Join(l.group, neighbours, slices.Index(neighbours, p.Node.Rank)),
		history: agree.History{Record: new(agree.Record), Name: agree.Name(l.ID), Rank: p.Rank, Size: size, Blame: p.Blame},
	}}
	c.agreement = agree.Watch{History: &c.history, Group: c.group, Needs: c.pollNeeds, OverShm: p.OverShm, Inbox: &p.Notices, Context: c.id | collectives}
	if p.Network != nil {
		c.agreement.Network = p.Network
		p.Notices.Subscribe(c.id | collectives)
	}
	c.stalls = stall.Watch{Reporter: &p.Stalls, In: &c.history, Agreement: &c.agreement, Blocked: c.checkShrinking}
	c.waitAs(p.Node.Policy)

	if len(neighbours) > 1 && !c.fellBack {
		c.port = p.Space.Join(c.group, l.board, &c.history)
	}
	c.executor = executor.New(executor.Config{
		Port: c.port, LongestCached: p.Space.LongestCached(), History: &c.history, Shared: &p.Node.Buffers,
		Transport: c.transport, Context: c.id | collectives, Members: c.members, Await: c.awaitMessages,
	})
	c.Follow(spec.Rules)
	return c
}

// Follow sets the rules for further calls.
func (c *Comm) Follow(book *rules.Book) {
	c.book, c.planner = book, planner.New(planner.Config{
		Layout: c.layout, Rank: c.rank, Rules: &book.Tables, Graph: &c.graph, Node: board.NodeOf(c.group, c.port),
		Flat: c.fellBack, Reproducible: c.process.Settings.Reproducible,
	})
}

// AsWorld gives the communicator that name, and has it print the rank's statistics when it closes.
func (c *Comm) AsWorld() *Comm {
	c.isWorld, c.history.Name = true, 0
	c.process.Started()
	return c
}
