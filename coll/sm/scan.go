package sm

import (
	"math/bits"

	"github.com/tutti/tutti/internal/plan"
)

// doublingScan: once a rank has heard from the ones 1, 2, … d before it, its partial result covers the 2d ranks that
// end with itself.
func doublingScan(b *builder) {
	partial, dst := b.inChunks(b.Src.Span), b.inChunks(b.Dst.Span)
	b.double(&partial, func(_ int, earlier plan.Piece) {
		b.reduce(dst, earlier, partial)
		partial = dst
	})
	b.Copy(dst, partial)
}

// doublingExscan keeps a second result, which leaves the rank's own input out.
func doublingExscan(b *builder) {
	partial, dst := b.inChunks(b.Src.Span), b.inChunks(b.Dst.Span)
	sum := b.room(partial)
	b.double(&partial, func(d int, earlier plan.Piece) {
		if b.Rank+2*d < b.Size {
			b.reduce(sum, earlier, partial)
			partial = sum
		}
		if d == 1 {
			b.Copy(dst, earlier)
		} else {
			b.reduce(dst, earlier, dst)
		}
	})
}

func (b *builder) double(partial *plan.Piece, absorb func(d int, earlier plan.Piece)) {
	b.number(bits.Len(uint(b.Size - 1)))
	loan := b.lendInput(plan.LendShared)
	for d, number := 1, 0; d < b.Size; d, number, loan = 2*d, number+1, plan.NoLoan {
		if b.Rank+d < b.Size {
			b.post(number, *partial, only(b.Rank+d), loan)
		}
		if b.Rank >= d {
			absorb(d, b.take(plan.Right, *partial, b.Rank-d, number, 0))
		}
	}
}

// chainScan hands each chunk's partial result from rank to rank. That is the least work, and folds from the left, but
// the pipeline takes a chunk's time for each rank to fill.
func chainScan(b *builder) {
	src, dst := b.inChunks(b.Src.Span), b.inChunks(b.Dst.Span)
	if b.number(1); b.Rank > 0 {
		b.reduce(dst, b.take(plan.Right, src, b.Rank-1, 0, 0), src)
		src = dst
	}
	if b.Rank+1 < b.Size {
		b.post(0, src, only(b.Rank+1), plan.LendShared)
	}
	b.Copy(dst, src)
}

func chainExscan(b *builder) {
	src, dst := b.inChunks(b.Src.Span), b.inChunks(b.Dst.Span)
	sum, last := src, b.Rank+1 == b.Size
	if b.number(1); b.Rank > 0 {
		earlier := b.take(plan.Right, src, b.Rank-1, 0, 0)
		if !last {
			sum = b.room(src)
			b.reduce(sum, earlier, src)
		}
		b.Copy(dst, earlier)
	}
	if !last {
		b.post(0, sum, only(b.Rank+1), plan.LendShared)
	}
}

// directScan has every rank fold all inputs before its own. That takes one hand-over, and work that grows with the ranks.
func directScan(b *builder) { b.foldEarlier(true) }

func directExscan(b *builder) { b.foldEarlier(false) }

func (b *builder) foldEarlier(withOwn bool) {
	src, dst := b.inChunks(b.Src.Span), b.inChunks(b.Dst.Span)
	if b.number(1); b.Rank+1 < b.Size {
		later := plan.Members{First: uint16(b.Rank + 1), Last: uint16(b.Size - 1), Stride: 1}
		b.post(0, src, plan.Readers{later}, b.lendInput(plan.LendShared))
	}
	sum, partial := src, dst
	if withOwn && b.Rank > 1 && dst.Overlaps(src) {
		partial = b.room(src)
	}
	if b.Rank > 0 {
		sum = b.take(plan.Left, src, 0, 0, 0)
	}
	for peer := 1; peer < b.Rank; peer++ {
		b.reduce(partial, sum, b.take(plan.Right, src, peer, 0, 0))
		sum = partial
	}
	if withOwn && b.Rank > 0 {
		b.reduce(dst, sum, src)
	} else if withOwn || b.Rank > 0 {
		b.Copy(dst, sum)
	}
}
