package sm

import (
	"math/bits"
	"slices"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
)

// A builder is what an algorithm writes one member's steps with. It has one primitive: a rank posts a numbered message,
// and the ranks that it names take it, or a part of it.
//
// An algorithm posts in the order of its numbers, and takes a message only once it has posted all of its own with lower
// numbers. Then it cannot deadlock, however few messages fit in memory, unless it posts ahead of its takes: see ahead.
type builder struct {
	plan.Task
	*plan.Writer
	// fromTheLeft has reductions fold their operands one by one in the order of the ranks, whatever that costs.
	fromTheLeft bool

	node  plan.Node
	first int // the number of the current algorithm's message 0
	chunk int // in bytes, or 0 to go by a block's length
	trees [shapes]*tree
	teams [6]team // room for the path through one
	relay relay
}

// foldFromTheLeft are the algorithms that heed fromTheLeft. The first that a collective has takes the place of any other.
var foldFromTheLeft = []string{"shm_sliced", "shm_chain", "shm_tree"}

func (b *builder) Build(kind coll.Kind, task *plan.Task, chosen plan.Choice, fixed bool) {
	c := chosen.(choice)
	b.Task, b.chunk, b.fromTheLeft = *task, c.chunk, fixed
	for i := 0; fixed && (c.algorithm == nil || !slices.Contains(foldFromTheLeft, c.name)); i++ {
		c.algorithm = find(kind, foldFromTheLeft[i])
	}
	c.build(b)
}

// number gives the current algorithm so many numbers for its messages, from 0.
func (b *builder) number(count int) {
	b.first = b.Plan.Numbers
	b.Plan.Numbers += count
}

// Blocks move in chunks, so that a reader works on one while the poster writes the next.
const (
	leastChunk, usualChunk, mostChunk = 4 << 10, 32 << 10, 64 << 10
	chunksPerBlock                    = 8
)

// chunkFor returns the length of the chunks of a block of n bytes.
func (b *builder) chunkFor(n int) int {
	if b.node.Crowding > 1 { // the reader is unlikely to be running
		return plan.MostPosted
	}
	if b.chunk > 0 {
		return b.chunk
	}
	return min(max(1<<bits.Len(uint(n/chunksPerBlock))/2, usualChunk), mostChunk)
}

// whole rounds a length down to whole elements, and if it can to whole cache lines. The least is one element.
func (b *builder) whole(n int) int {
	unit := b.Src.Unit
	if n >= 64*unit {
		unit *= 64
	}
	return max(n-n%unit, unit)
}

func (b *builder) inChunks(s plan.Span) plan.Piece { return b.Cut(s, b.whole(b.chunkFor(s.N))) }

// ahead returns by how many numbers a rank's posts may lead its takes, for messages of up to n bytes.
// With more, all ranks could wait for memory that only a take would free.
func (b *builder) ahead(n int) int { return min(b.node.Depth/2, plan.MostAhead/max(n, 1)-1) }

// room returns scratch for a piece.
func (b *builder) room(p plan.Piece) plan.Piece { return p.Within(b.Plan.Reserve(p.N)) }

// after returns the member i places after this one. Ranks that go round from there do not all read the same peer.
func (b *builder) after(i int) int { return (b.Rank + i) % b.Size }

func only(member int) (r plan.Readers) {
	r[0].Add(member)
	return r
}

func (b *builder) everyone() plan.Readers { return plan.Readers{{Last: uint16(b.Size - 1), Stride: 1}} }

// lendInput returns the loan for an input, which a call that works in place may overwrite.
func (b *builder) lendInput(l plan.Loan) plan.Loan {
	if b.Src.Block(b.Rank).Overlaps(b.Dst.Block(b.Rank)) || b.Src.Area == b.Dst.Area {
		return plan.NoLoan
	}
	return l
}

func (b *builder) post(number int, data plan.Piece, readers plan.Readers, l plan.Loan) *plan.Step {
	if data.Area == plan.Scratch {
		l = plan.NoLoan // it is used again
	}
	return b.Add(plan.Step{Verb: plan.Post, Number: int32(b.first + number), Run: data.Run, A: data.Place, Readers: readers, Loan: l})
}

// fetch copies a message's bytes from at.
func (b *builder) fetch(to plan.Piece, peer, number, at int) *plan.Step {
	return b.Add(plan.Step{Verb: plan.Fetch, Peer: int32(peer), Number: int32(b.first + number), Run: to.Run, To: to.Place, A: plan.Place{At: at}})
}

// take returns a message's bytes from at, as many as like has. They are good until the next post, or take into the area.
func (b *builder) take(area plan.Area, like plan.Piece, peer, number, at int) plan.Piece {
	taken := like.Within(plan.Span{Area: area})
	b.fetch(taken, peer, number, at).Verb = plan.Take
	return taken
}

func (b *builder) reduce(to, left, right plan.Piece) {
	if to.N > 0 {
		b.Add(plan.Step{Verb: plan.Reduce, Run: to.Run, To: to.Place, A: left.Place, B: right.Place})
	}
}
