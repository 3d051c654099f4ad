package tuned

// pairwise: every block goes straight to the rank that it is for, in an order in which no two ranks send to the same
// one at a time. The lookahead keeps several of these turns in flight.
//
// Limits: it takes p-1 messages a rank, however short they are.
// Source: Thakur, Rabenseifner and Gropp, "Optimization of collective communication operations in MPICH", 2005.
// Cost:   (p-1)α + nβ(p-1)/p, where n is a whole buffer, and nγ(p-1)/p more if it reduces.

// pairwiseAlltoall has the ranks whose numbers add up to the turn swap blocks. So in place, a block leaves in the turn
// in which its successor comes, and only a few are set aside at a time.
func pairwiseAlltoall(b *builder) {
	aside := b.slots(inFlight, b.Src.Longest())
	for turn := range b.Size {
		peer := (turn + b.Size - b.Rank) % b.Size
		out, in := b.Src.Block(peer), b.Dst.Block(peer)
		if peer == b.Rank {
			b.copy(in, out)
			continue
		}
		if out.Overlaps(in) {
			out = aside.take(in.N)
			b.copy(out, in)
		}
		b.send(peer, out)
		b.receive(peer, in)
	}
}

// pairwiseReduceScatter hears from the ranks below it, downwards, and then from those above, from the top. It keeps
// rank order with a partial result for each of these runs.
func pairwiseReduceScatter(b *builder) {
	low, high := b.Src.Block(b.Rank), b.scratch(b.Dst.N)
	for turn := 1; turn < b.Size; turn++ {
		b.send(b.next(turn), b.Src.Block(b.next(turn)))
		switch peer := b.next(-turn); {
		case peer < b.Rank:
			b.absorb(b.Dst.Span, low, peer)
			low = b.Dst.Span
		case peer == b.Size-1:
			b.receive(peer, high)
		default:
			theirs := b.inbox(high.N)
			b.receive(peer, theirs)
			b.reduce(high, theirs, high)
		}
	}
	if b.Rank < b.Size-1 {
		b.reduce(b.Dst.Span, low, high)
	}
}
