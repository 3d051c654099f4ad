package sm

import "github.com/tutti/tutti/internal/plan"

// directGather has every rank post its block, for the root to fetch.
func directGather(b *builder) {
	if b.number(1); b.Rank != b.Root {
		b.post(0, b.inChunks(b.Src.Span), only(b.Root), plan.LendShared).Block = b.Src.N
		for i := range len(b.Dst.Edges) - 1 { // where it knows the others' lengths, it ends with them
			b.inChunks(b.Dst.Block(i))
		}
		return
	}
	b.fetchBlocks()
}

// directAllgather has every rank post its block, for all to fetch.
func directAllgather(b *builder) {
	b.number(1)
	loan := plan.LendShared
	if b.Size == 2 { // with more readers, their slower copies outweigh the poster's
		loan = plan.LendAny
	}
	b.post(0, b.inChunks(b.Src.Span), b.everyone(), loan).Block = b.Src.N
	b.fetchBlocks()
}

func (b *builder) fetchBlocks() {
	b.Copy(b.inChunks(b.Dst.Block(b.Rank)), b.inChunks(b.Src.Span))
	for i := 1; i < b.Size; i++ {
		block := b.Dst.Block(b.after(i))
		b.fetch(b.inChunks(block), b.after(i), 0, 0).Block = block.N
	}
}

// treeGather has each leader line up its team's blocks, so that the root reads a few messages and not one from each rank.
func treeGather(b *builder) {
	all := b.Dst
	if b.Rank != b.Root {
		all = plan.Vector{Span: plan.Span{N: b.Size * b.Src.N}, Count: b.Size, Unit: 1}
	}
	all = b.joined(all, b.Rank != b.Root)
	if b.gatherUp(&all, b.Root, false); b.Rank == b.Root {
		b.deliver(&all)
	}
}

// treeAllgather is the same up to the leaders of the top team's parts, which read each other and hand all blocks down.
func treeAllgather(b *builder) {
	all, t := b.joined(b.Dst, false), b.tree(ordered)
	exchange := t.top.parts() <= radix
	path := b.gatherUp(&all, 0, exchange)
	if exchange {
		path = path[:len(path)-1]
	}
	b.passDown(t, path, all.Whole(), 0)
	b.deliver(&all)
}

// joined returns v if its blocks follow one another, and else scratch in which they do.
func (b *builder) joined(v plan.Vector, always bool) plan.Vector {
	if always || v.Scattered() {
		return v.Within(b.Plan.Reserve(v.N))
	}
	return v
}

func (b *builder) deliver(all *plan.Vector) {
	for i := 0; i < b.Size && all.Span != b.Dst.Span; i++ {
		b.Copy(b.Dst.Block(i).Whole(), all.Block(i).Whole())
	}
}

// gatherUp returns this rank's teams.
func (b *builder) gatherUp(all *plan.Vector, root int, exchange bool) []team {
	t := b.tree(ordered)
	b.number(t.top.level + 1)
	path, own := t.path(b.teams[:0], b.Rank), b.Src.Span
	for _, team := range path {
		var others plan.Readers
		for i := range team.parts() {
			others[0].Add(t.leader(team.part(i), root))
		}
		if leader := t.leader(team, root); exchange && team.level == t.top.level {
			b.post(team.level, own.Whole(), others, plan.NoLoan)
		} else if leader != b.Rank {
			b.post(team.level, own.Whole(), only(leader), plan.NoLoan)
			break
		}
		for i := range team.parts() {
			part := team.part(i)
			if blocks := all.Blocks(part.from, part.to).Whole(); part.has(uint16(b.Rank)) {
				b.Copy(blocks, own.Whole())
			} else {
				b.fetch(blocks, t.leader(part, root), team.level, 0)
			}
		}
		own = all.Blocks(team.from, team.to)
	}
	return path
}
