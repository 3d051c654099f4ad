package bench

import "slices"

// An operation is a collective or a pattern of messages, with the shape of its buffers and the result that it must give.
type operation struct {
	name            string
	call            string // the name of its blocking form
	form            form
	src, dst        shape
	reduces, rooted bool
	pair            bool // only the root and the rank before it take part
	messages        int  // in one call, if the time reported is that of one among several
	crossings       int  // how often (n-1)/n of the largest buffer must cross a link; 0 if all of it does, once
	origin          func(p position, block int) origin
}

func (op *operation) String() string { return op.name }

// A form is one of MPI's three ways to make a collective.
type form int

const (
	blocking form = iota
	nonblocking
	persistent
)

func (op *operation) isBarrier() bool { return op.call == "barrier" }

// onRing reports whether it is a neighbourhood collective.
func (op *operation) onRing() bool { return op.dst.root == perNeighbor }

// set returns the name that stands for it and its like.
func (op *operation) set() string {
	switch {
	case op.pair:
		return "p2p"
	case op.onRing():
		return "neighbors"
	}
	return [...]string{blocking: "all", nonblocking: "nonblocking", persistent: "persistent"}[op.form]
}

func (op *operation) worksInPlace() bool {
	return !op.pair && !op.onRing() && op.src.root != none && op.dst.root != none
}

// A shape is the length of a buffer on the root, and on the other ranks.
type shape struct{ root, others length }

type length int

const (
	none length = iota
	one
	perRank
	perNeighbor
)

func (l length) blocks(ranks int) int {
	return [...]int{none: 0, one: 1, perRank: ranks, perNeighbor: min(max(ranks-1, 1), 2)}[l]
}

// A position is a rank's place in a call.
type position struct{ rank, ranks, root int }

// partner returns the other rank of a pair, or -1 for a rank that sits out. The root's is the one before it, around
// the ring: for rank 0 that is the farthest.
func (p position) partner() int {
	switch before := (p.root + p.ranks - 1) % p.ranks; p.rank {
	case p.root:
		return before
	case before:
		return p.root
	}
	return -1
}

// neighbor returns the nth rank that this one receives from on a ring: the one before it, and the one after.
// It sends in the opposite order. Where the two are the same rank there is only one, since MPI libraries differ on
// how such blocks pair off.
func (p position) neighbor(nth int) int { return (p.rank + p.ranks - 1 + 2*nth) % p.ranks }

func (p position) blocks(op *operation, buffer shape) int {
	switch {
	case op.pair && p.partner() < 0:
		return 0
	case p.rank == p.root:
		return buffer.root.blocks(p.ranks)
	}
	return buffer.others.blocks(p.ranks)
}

// An origin says what a block of output is: the reduction of one block of input over the ranks [from, to).
type origin struct{ from, to, block int }

func copyOf(rank, block int) origin { return origin{rank, rank + 1, block} }

func ofRoot(p position, _ int) origin       { return copyOf(p.root, 0) }
func ofPartner(p position, _ int) origin    { return copyOf(p.partner(), 0) }
func gathered(_ position, b int) origin     { return copyOf(b, 0) }
func scattered(p position, _ int) origin    { return copyOf(p.root, p.rank) }
func transposed(p position, b int) origin   { return copyOf(b, p.rank) }
func total(p position, _ int) origin        { return origin{0, p.ranks, 0} }
func shareOfTotal(p position, _ int) origin { return origin{0, p.ranks, p.rank} }
func upToSelf(p position, _ int) origin     { return origin{0, p.rank + 1, 0} }
func beforeSelf(p position, _ int) origin   { return origin{0, p.rank, 0} }
func ofNeighbor(p position, b int) origin   { return copyOf(p.neighbor(b), 0) }
func passedOn(p position, b int) origin     { return copyOf(p.neighbor(b), b) }

// window is the number of messages that a stream sends before it waits for a receipt.
const window = 16

var (
	single  = shape{one, one}
	blocked = shape{perRank, perRank}
	around  = shape{perNeighbor, perNeighbor}
)

var operations = inAllForms([]*operation{
	{name: "barrier"},
	{name: "bcast", src: shape{one, none}, dst: shape{none, one}, rooted: true, origin: ofRoot},
	{name: "reduce", src: single, dst: shape{one, none}, reduces: true, rooted: true, origin: total},
	{name: "allreduce", src: single, dst: single, reduces: true, crossings: 2, origin: total},
	{name: "reduce_scatter", src: blocked, dst: single, reduces: true, crossings: 1, origin: shareOfTotal},
	{name: "reduce_scatterv", src: blocked, dst: single, reduces: true, crossings: 1, origin: shareOfTotal},
	{name: "scan", src: single, dst: single, reduces: true, origin: upToSelf},
	{name: "exscan", src: single, dst: single, reduces: true, origin: beforeSelf},
	{name: "gather", src: single, dst: shape{perRank, none}, rooted: true, crossings: 1, origin: gathered},
	{name: "gatherv", src: single, dst: shape{perRank, none}, rooted: true, crossings: 1, origin: gathered},
	{name: "scatter", src: shape{perRank, none}, dst: single, rooted: true, crossings: 1, origin: scattered},
	{name: "scatterv", src: shape{perRank, none}, dst: single, rooted: true, crossings: 1, origin: scattered},
	{name: "allgather", src: single, dst: blocked, crossings: 1, origin: gathered},
	{name: "allgatherv", src: single, dst: blocked, crossings: 1, origin: gathered},
	{name: "alltoall", src: blocked, dst: blocked, crossings: 1, origin: transposed},
	{name: "alltoallv", src: blocked, dst: blocked, crossings: 1, origin: transposed},
	{name: "pingpong", src: single, dst: single, rooted: true, pair: true, messages: 2, origin: ofPartner},
	{name: "stream", src: shape{one, none}, dst: shape{none, one}, rooted: true, pair: true, messages: window, origin: ofPartner},
	{name: "exchange", src: single, dst: single, rooted: true, pair: true, origin: ofPartner},
	{name: "neighbor_allgather", src: single, dst: around, origin: ofNeighbor},
	{name: "neighbor_allgatherv", src: single, dst: around, origin: ofNeighbor},
	{name: "neighbor_alltoall", src: around, dst: around, origin: passedOn},
	{name: "neighbor_alltoallv", src: around, dst: around, origin: passedOn},
})

// inAllForms adds each collective's other forms, under MPI's names.
func inAllForms(ops []*operation) []*operation {
	var started, prepared []*operation
	for _, op := range ops {
		if op.call = op.name; !op.pair {
			i, init := *op, *op
			i.name, i.form = "i"+op.name, nonblocking
			init.name, init.form = op.name+"_init", persistent
			started, prepared = append(started, &i), append(prepared, &init)
		}
	}
	return slices.Concat(ops, started, prepared)
}
