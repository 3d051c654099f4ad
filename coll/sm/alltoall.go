package sm

import "github.com/tutti/tutti/internal/plan"

// packedAlltoall posts all of a rank's blocks in one message.
func packedAlltoall(b *builder) {
	b.number(1)
	b.postBlocks(plan.NoLoan)
	b.Copy(b.Dst.Block(b.Rank).Whole(), b.Src.Block(b.Rank).Whole())
	for i := 1; i < b.Size; i++ {
		b.fetch(b.Dst.Block(b.after(i)).Whole(), b.after(i), 0, b.Src.Edge(b.Rank))
	}
}

// pairedAlltoall pairs the ranks off: in each turn, every rank swaps a chunk with another, or one has none to swap with.
// A chunk is posted before its place is written, so it works in place.
func pairedAlltoall(b *builder) {
	turns := b.Size - 1 | 1
	b.number(turns)
	loan := b.lendInput(plan.LendAny)
	ahead := b.ahead(b.longestStaged(loan, b.Size))
	for in, out := 0, 0; in < turns; in++ {
		for ; out < turns && out <= in+ahead; out++ {
			if peer := b.partner(out, turns); peer < b.Size {
				block := b.Src.Block(peer)
				b.post(out, b.inChunks(block), only(peer), loan).Block = block.N
			}
		}
		if in == 0 {
			b.Copy(b.inChunks(b.Dst.Block(b.Rank)), b.inChunks(b.Src.Block(b.Rank)))
		}
		if peer := b.partner(in, turns); peer < b.Size {
			block := b.Dst.Block(peer)
			b.fetch(b.inChunks(block), peer, in, 0).Block = block.N
		}
	}
}

// longestStaged returns the length of the longest chunk of so many input blocks that may be copied as it is posted.
func (b *builder) longestStaged(l plan.Loan, blocks int) (longest int) {
	for i := range blocks {
		chunks := b.inChunks(b.Src.Block(i))
		n := chunks.N
		if l == plan.LendAny && b.node.SingleCopy && n >= plan.LeastSingleCopy {
			if n, _ = chunks.Run.In(chunks.Rounds() - 1); n >= plan.LeastSingleCopy {
				continue
			}
		}
		longest = max(longest, n)
	}
	return longest
}

// partner is a round-robin tournament of an odd number of turns: ranks that add up to twice the turn meet, and the one
// that would meet itself meets the last, which exists if the ranks are even.
func (b *builder) partner(turn, turns int) int {
	switch b.Rank {
	case turns:
		return turn
	case turn:
		return turns
	}
	return (2*turn + turns - b.Rank) % turns
}
