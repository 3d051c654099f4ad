package sm

import "github.com/tutti/tutti/internal/plan"

// windowFor returns the length of the windows of n bytes: a chunk for each rank, and all about equal.
func (b *builder) windowFor(n int) int {
	most := b.whole(min(b.chunkFor(n/b.Size)*b.Size, plan.MostPosted))
	unit := b.whole(64 * b.Src.Unit)
	return min(most, max(1, plan.DivideUp(n, unit*max(1, plan.DivideUp(n, most))))*unit)
}

// treeAllreduce has the leaders of the top team's parts read each other. With few ranks there is only that team, and a
// short call costs one transfer of a line. A barrier is the same with no bytes.
func treeAllreduce(b *builder) { b.allreduce(b.Src.N, 1) }

// slicedAllreduce has a rank read and write about twice the input, however many ranks there are.
func slicedAllreduce(b *builder) {
	window := b.windowFor(b.Src.N)
	b.allreduce(window, min(window, b.Src.N)/grain)
}

func (b *builder) allreduce(window, owners int) {
	src, dst := b.Cut(b.Src.Span, window), b.Cut(b.Dst.Span, window)
	s := b.slice(src.N, owners, 0)
	exchange := s.top.owners == s.top.fewest() && s.top.parts() <= radix
	s.up(dst, src, exchange)
	s.down(dst, exchange, false)
}

func treeReduce(b *builder) { b.reduceToRoot(b.whole(b.chunkFor(b.Src.N)), 1) }

func slicedReduce(b *builder) {
	window := b.windowFor(b.Src.N)
	b.reduceToRoot(window, min(window, b.Src.N)/grain)
}

func (b *builder) reduceToRoot(window, owners int) {
	src := b.Cut(b.Src.Span, window)
	sums := b.Dst.InPieces(window)
	if b.Rank != b.Root {
		sums = b.room(src)
	}
	s := b.slice(src.N, owners, b.Root)
	if s.up(sums, src, false); s.top.owners > 1 {
		s.down(sums, false, true)
	}
}

// slicedReduceScatter has the ranks of a single team fold their own blocks. In a tree, they fetch them from the owners
// of a reduction of as many blocks as fill a window.
func slicedReduceScatter(b *builder) {
	switch {
	case b.Size <= radix && b.Src.N <= min(b.chunkFor(0), usualChunk):
		b.foldFromInputs()
	case b.Size <= min(radix, b.node.Depth, plan.MostAhead/b.Src.Unit):
		b.foldFromBlocks()
	default:
		room := b.Plan.Reserve(min(b.Src.N, b.whole(plan.MostPosted)))
		for first, end := 0, 1; first < b.Size; first, end = end, end+1 {
			for end < b.Size && b.Src.Blocks(first, end+1).N <= room.N {
				end++
			}
			b.reduceBlocks(first, end, room)
		}
	}
}

func (b *builder) foldFromInputs() {
	b.number(1)
	from, to := b.Src.Edge(b.Rank), b.Src.Edge(b.Rank+1)
	step := b.post(0, b.Src.Whole(), b.everyone(), b.lendInput(plan.LendShared))
	step.HoleFrom, step.HoleTo = from, to
	b.foldOwnBlock(to-from, 0, from)
}

func (b *builder) foldFromBlocks() {
	b.number(b.Size)
	chunk := b.whole(min(b.chunkFor(b.Src.Longest()), plan.MostAhead/b.Size))
	b.Cut(plan.Span{N: b.Src.Longest()}, chunk)
	for peer := range b.Size {
		if peer != b.Rank {
			b.post(peer, b.Src.Block(peer).InPieces(chunk), only(peer), b.lendInput(plan.LendShared))
		}
	}
	b.foldOwnBlock(chunk, b.Rank, 0)
}

func (b *builder) foldOwnBlock(chunk, number, at int) {
	dst, own := b.Dst.InPieces(chunk), b.Src.Block(b.Rank).InPieces(chunk)
	operand := func(area plan.Area, peer int) plan.Piece {
		if peer == b.Rank {
			return own
		}
		return b.take(area, dst, peer, number, at)
	}
	left, partial := operand(plan.Left, 0), dst
	if dst.Overlaps(own) && b.Rank > 1 {
		partial = b.room(dst)
	}
	for peer := 1; peer < b.Size; peer++ {
		if peer >= b.Rank {
			partial = dst
		}
		b.reduce(partial, left, operand(plan.Right, peer))
		left = partial
	}
}

// reduceBlocks reduces a run of blocks. Only a single one may be longer than room.
func (b *builder) reduceBlocks(first, end int, room plan.Span) {
	src := b.Cut(b.Src.Blocks(first, end), room.N)
	s, sums := b.slice(src.N, src.N/grain, first), src.Within(room)
	s.up(sums, src, false)
	b.number(1)
	// block returns a rank's part of the window.
	block := func(rank int) (from, to int) {
		return b.Src.Edge(rank) - b.Src.Edge(first), min(src.N, b.Src.Edge(rank+1)-b.Src.Edge(first))
	}
	if own, ok := s.own(s.top); ok {
		var a audience
		for rank := first; rank < end; rank++ {
			if from, to := block(rank); max(from, own.from) < min(to, own.to) && rank != b.Rank {
				a.Readers[0].Add(rank)
			}
		}
		s.offer(0, sums, own, &a, plan.NoLoan, false)
	}
	if from, to := block(b.Rank); first <= b.Rank && b.Rank < end && from < to {
		s.collect(0, b.Dst.InPieces(room.N).Slice(-from, src.N-from), sums, share{from, to}, s.top)
	}
}
