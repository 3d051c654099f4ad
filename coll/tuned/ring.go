package tuned

import "github.com/tutti/tutti/internal/plan"

// ring: each block travels once round the circle of ranks and gathers their contributions, so that it ends complete
// at its owner. For an allgather it travels from its owner, and an allreduce does both. Blocks are cut into segments
// that go round a few at a time: the links carry some while a rank reduces another, which then leaves from its cache.
//
// Limits: it does not keep rank order, and its rounds grow with p.
// Source: Patarasuk and Yuan, "Bandwidth optimal all-reduce algorithms for clusters of workstations", 2009.
// Cost:   (p-1)α + nβ(p-1)/p, and twice that for an allreduce. Reducing is hidden where blocks have several segments.

func ringAllreduce(b *builder) {
	for r := b.newRing(&b.Src); r.nextBatch(); {
		r.reduce(b, func(block, i int, _ span) span { return r.segment(b, b.Dst.Block(block), i) })
		r.share(b, b.Dst.Block(b.Rank))
	}
}

func ringReduceScatter(b *builder) {
	r := b.newRing(&b.Src)
	// A partial result is sent in the round after the one that made it, so there are slots for two rounds.
	sums := b.segmentSlots(2*inFlight, b.Src.Longest(), r.segments)
	for r.nextBatch() {
		r.reduce(b, func(block, i int, input span) span {
			if block == b.Rank {
				return r.segment(b, b.Dst.Span, i)
			}
			return sums.take(input.N)
		})
	}
}

func ringAllgather(b *builder) {
	for r := b.newRing(&b.Dst); r.nextBatch(); {
		for i := range r.batch {
			b.copy(r.segment(b, b.Dst.Block(b.Rank), i), r.segment(b, b.Src.Span, i))
		}
		r.share(b, b.Src.Span)
	}
}

// A ring steps through the batches of segments that go round together.
type ring struct {
	segments     int // of each block
	first, batch int // the batch's first segment, and how many it has
}

func (b *builder) newRing(v *vector) ring { return ring{segments: b.segments(v.Longest(), b.Size)} }

func (r *ring) nextBatch() bool {
	// Batches are about equal, since a last one of a single segment would leave the links idle while it is reduced.
	r.first += r.batch
	left := r.segments - r.first
	r.batch = plan.DivideUp(left, plan.DivideUp(left, inFlight))
	return left > 0
}

// segment returns the batch's ith segment of a block.
func (r *ring) segment(b *builder, block span, i int) span {
	return b.part(block, r.first+i, r.segments)
}

// reduce takes the batch round once. Place says where the sum of a segment of input and of what came before goes.
func (r *ring) reduce(b *builder, place func(block, i int, input span) span) {
	var partial [inFlight]span
	for i := range r.batch {
		partial[i] = r.segment(b, b.Src.Block(b.next(-1)), i)
	}
	for round := 1; round < b.Size; round++ {
		block := b.next(-1 - round)
		for i := range r.batch {
			b.send(b.next(1), partial[i])
			input := r.segment(b, b.Src.Block(block), i)
			partial[i] = place(block, i, input)
			b.absorb(partial[i], input, b.next(-1))
		}
	}
}

// share takes the batch round once to fill dst, given this rank's block.
func (r *ring) share(b *builder, own span) {
	for round, out := 1, own; round < b.Size; round++ {
		in := b.Dst.Block(b.next(-round))
		for i := range r.batch {
			b.send(b.next(1), r.segment(b, out, i))
			b.receive(b.next(-1), r.segment(b, in, i))
		}
		out = in
	}
}
