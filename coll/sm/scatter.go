package sm

import "github.com/tutti/tutti/internal/plan"

// packedScatter has the root post all blocks in one message.
func packedScatter(b *builder) {
	if b.number(1); b.Rank != b.Root {
		b.fetch(b.Dst.Whole(), b.Root, 0, b.Rank*b.Dst.N)
		return
	}
	b.postBlocks(plan.LendShared)
	b.Copy(b.Dst.Whole(), b.Src.Block(b.Rank).Whole())
}

// postBlocks posts the input, but for this rank's own block.
func (b *builder) postBlocks(l plan.Loan) {
	all := b.joined(b.Src, false)
	for i := 0; i < b.Size && b.Src.Scattered(); i++ {
		b.Copy(all.Block(i).Whole(), b.Src.Block(i).Whole())
	}
	step := b.post(0, all.Whole(), b.everyone(), l)
	step.HoleFrom, step.HoleTo = all.Edge(b.Rank), all.Edge(b.Rank+1)
}

// directScatter has the root go round the ranks, posting each a chunk of its block.
func directScatter(b *builder) {
	if b.number(b.Size); b.Rank != b.Root {
		b.fetch(b.inChunks(b.Dst.Span), b.Root, b.Rank, 0).Block = b.Dst.N
		return
	}
	for peer := range b.Size {
		if block := b.Src.Block(peer); peer != b.Rank {
			b.post(peer, b.inChunks(block), only(peer), plan.LendAny).Block = block.N
		}
	}
	b.Copy(b.inChunks(b.Dst.Span), b.inChunks(b.Src.Block(b.Rank)))
}
