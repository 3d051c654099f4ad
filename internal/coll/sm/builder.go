// Package sm has the algorithms that use shared memory.
//
// An algorithm is a pure function from a task and the node's layout to steps of a plan's loop. It has one primitive: a
// rank posts a numbered message, and the ranks that it names take it, or a part of it. Each family has a file of its
// own, and rules.go lists them and says which one serves which call.
//
// An algorithm posts in the order of its numbers, and takes a message only once it has posted all of its own with lower
// numbers. Then it cannot deadlock, however few messages fit in memory, unless it posts ahead of its takes: see ahead.
package sm

import (
	"math/bits"

	"github.com/tutti/tutti/internal/coll/plan"
	"github.com/tutti/tutti/internal/topo"
)

// A Node is the members that a communicator has on one node.
type Node struct {
	Size, Self int
	Domain     func(member int) topo.Domain
	SingleCopy bool // members can read each other's private memory
	Crowding   int  // how many ranks take turns on a CPU; 0 counts as 1
	Depth      int  // how many messages a member can have posted that are still unread
}

// A Builder is what one member writes its steps with.
type Builder struct {
	plan.Task
	Lag int // of further steps
	// FromTheLeft has reductions fold their operands one by one in the order of the ranks, whatever that costs.
	FromTheLeft bool

	node  Node
	end   int // the first iteration in which all ranks are past the steps so far, if all know all lengths
	plan  *plan.Plan
	first int // the number of the current algorithm's message 0
	chunk int // in bytes, or 0 to go by a block's length
	trees [shapes]*tree
	teams [6]team // room for the path through one
}

// NewBuilder returns a member's builder.
func NewBuilder(node Node) *Builder {
	node.Crowding = max(1, node.Crowding)
	return &Builder{node: node}
}

// Begin makes p the plan that steps are added to.
func (b *Builder) Begin(p *plan.Plan) { b.plan, b.Lag, b.end = p, 0, 1 }

// Build adds the steps of a task among the node's members, which are two or more. The choice must fit it.
func (b *Builder) Build(task *plan.Task, c Choice) {
	b.Task, b.chunk = *task, c.chunk
	c.build(b)
}

// Next has further steps start when all so far have ended, and returns that iteration.
func (b *Builder) Next() int {
	b.Lag = max(b.end, b.Lag+1)
	return b.Lag
}

// number gives the current algorithm so many numbers for its messages, from 0.
func (b *Builder) number(count int) {
	b.first = b.plan.Numbers
	b.plan.Numbers += count
}

// Blocks move in chunks, so that a reader works on one while the poster writes the next.
const (
	leastChunk, usualChunk, mostChunk = 4 << 10, 32 << 10, 64 << 10
	chunksPerBlock                    = 8
)

// chunkFor returns the length of the chunks of a block of n bytes.
func (b *Builder) chunkFor(n int) int {
	if b.node.Crowding > 1 { // the reader is unlikely to be running
		return plan.MostPosted
	}
	if b.chunk > 0 {
		return b.chunk
	}
	return min(max(1<<bits.Len(uint(n/chunksPerBlock))/2, usualChunk), mostChunk)
}

// whole rounds a length down to whole elements, and if it can to whole cache lines. The least is one element.
func (b *Builder) whole(n int) int {
	unit := b.Src.Unit
	if n >= 64*unit {
		unit *= 64
	}
	return max(n-n%unit, unit)
}

// cut returns the first piece of some data, given the length of a piece.
func (b *Builder) cut(s plan.Span, n int) plan.Piece {
	p := s.InPieces(n)
	b.end = max(b.end, b.Lag+p.Rounds())
	return p
}

func (b *Builder) inChunks(s plan.Span) plan.Piece { return b.cut(s, b.whole(b.chunkFor(s.N))) }

// ahead returns by how many numbers a rank's posts may lead its takes, for messages of up to n bytes.
// With more, all ranks could wait for memory that only a take would free.
func (b *Builder) ahead(n int) int { return min(b.node.Depth/2, plan.MostAhead/max(n, 1)-1) }

// room returns scratch for a piece.
func (b *Builder) room(p plan.Piece) plan.Piece { return p.Within(b.plan.Reserve(p.N)) }

// after returns the member i places after this one. Ranks that go round from there do not all read the same peer.
func (b *Builder) after(i int) int { return (b.Rank + i) % b.Size }

func only(member int) (r plan.Readers) {
	r[0].Add(member)
	return r
}

func (b *Builder) everyone() plan.Readers { return plan.Readers{{Last: uint16(b.Size - 1), Stride: 1}} }

// lendInput returns the loan for an input, which a call that works in place may overwrite.
func (b *Builder) lendInput(l plan.Loan) plan.Loan {
	if b.Src.Block(b.Rank).Overlaps(b.Dst.Block(b.Rank)) || b.Src.Area == b.Dst.Area {
		return plan.NoLoan
	}
	return l
}

// add returns the step, so that the caller can fill in what is rare.
func (b *Builder) add(s plan.Step) *plan.Step {
	s.Lag = b.Lag
	b.plan.Add(&s)
	return &b.plan.Loop[len(b.plan.Loop)-1]
}

func (b *Builder) post(number int, data plan.Piece, readers plan.Readers, l plan.Loan) *plan.Step {
	if data.Area == plan.Scratch || data.Area == plan.Held {
		l = plan.NoLoan // it is used again
	}
	return b.add(plan.Step{Verb: plan.Post, Number: int32(b.first + number), Run: data.Run, A: data.Place, Readers: readers, Loan: l})
}

// fetch copies a message's bytes from at.
func (b *Builder) fetch(to plan.Piece, peer, number, at int) *plan.Step {
	return b.add(plan.Step{Verb: plan.Fetch, Peer: int32(peer), Number: int32(b.first + number), Run: to.Run, To: to.Place, A: plan.Place{At: at}})
}

// take returns a message's bytes from at, as many as like has. They are good until the next post, or take into the area.
func (b *Builder) take(area plan.Area, like plan.Piece, peer, number, at int) plan.Piece {
	taken := like.Within(plan.Span{Area: area})
	b.fetch(taken, peer, number, at).Verb = plan.Take
	return taken
}

// Copy adds a step that copies.
func (b *Builder) Copy(to, from plan.Piece) {
	if to.N > 0 && to.Place != from.Place {
		b.add(plan.Step{Verb: plan.Copy, Run: to.Run, To: to.Place, A: from.Place})
	}
}

func (b *Builder) reduce(to, left, right plan.Piece) {
	if to.N > 0 {
		b.add(plan.Step{Verb: plan.Reduce, Run: to.Run, To: to.Place, A: left.Place, B: right.Place})
	}
}
