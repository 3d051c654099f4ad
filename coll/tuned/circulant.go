package tuned

import (
	"iter"
	"math/bits"

	"github.com/tutti/tutti/internal/plan"
)

// circulant: a rank holds partial results for the blocks from its own onwards, round the circle. In each round it sends
// the farther half of them to the rank whose block starts that half, until only its own is left. The halves are
// rounded up, so any number of ranks takes the fewest rounds and bytes. An allreduce then runs the rounds backwards.
//
// Limits: it does not keep rank order. Blocks that wrap round the end of the buffer take a second message, not a copy.
// Source: Träff, "Optimal, non-pipelined reduce-scatter and allreduce algorithms", 2024.
// Cost:   reduce-scatter, log p α + (nβ + nγ)(p-1)/p; allreduce, log p α + nβ(p-1)/p more.

func circulantReduceScatter(b *builder) {
	sums := b.scratchLike(b.Src)
	b.circulantReduce(&sums, b.Dst.Span)
}

func circulantAllreduce(b *builder) {
	b.circulantReduce(&b.Dst, b.Dst.Block(b.Rank))
	b.circulantShare(nobody)
}

// circulantReduce leaves this rank's block of the result in own, and uses sums on the way.
func (b *builder) circulantReduce(sums *vector, own span) {
	partial := &b.Src
	for round := range b.circulantRounds() {
		kept, moved := b.circulantRound(round)
		for from, to := range b.runs(b.next(kept), moved) {
			b.send(b.next(kept), partial.Blocks(from, to))
		}
		for from, to := range b.runs(b.Rank, moved) {
			sum := own
			if kept > 1 {
				sum = sums.Blocks(from, to)
			}
			b.absorb(sum, partial.Blocks(from, to), b.next(-kept))
		}
		if moved < kept { // the middle block sits this round out
			b.copy(sums.Block(b.next(moved)), partial.Block(b.next(moved)))
		}
		partial = sums
	}
}

// circulantShare gives every rank each one's block of dst. It sends nothing to full, a rank that has them all.
func (b *builder) circulantShare(full int) {
	for round := b.circulantRounds() - 1; round >= 0; round-- {
		kept, moved := b.circulantRound(round)
		if b.next(-kept) != full {
			for from, to := range b.runs(b.Rank, moved) {
				b.send(b.next(-kept), b.Dst.Blocks(from, to))
			}
		}
		if b.Rank != full {
			for from, to := range b.runs(b.next(kept), moved) {
				b.receive(b.next(kept), b.Dst.Blocks(from, to))
			}
		}
	}
}

func (b *builder) circulantRounds() int { return bits.Len(uint(b.Size - 1)) }

// circulantRound returns how many of its blocks a rank keeps in a round, and how many it sends.
func (b *builder) circulantRound(round int) (kept, moved int) {
	kept = plan.DivideUp(b.Size, 2<<round)
	return kept, plan.DivideUp(b.Size, 1<<round) - kept
}

// runs yields the bounds of count blocks from first on: one run, or two if they wrap.
func (b *builder) runs(first, count int) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		if end := first + count; yield(first, min(end, b.Size)) && end > b.Size {
			yield(0, end-b.Size)
		}
	}
}
