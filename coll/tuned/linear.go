package tuned

// linear: each block goes straight between its rank and the root. No rank needs to know the length of another's,
// and no byte travels twice.
//
// Limits: the root handles p-1 messages.
// Source: folklore.
// Cost:   (p-1)α + nβ(p-1)/p, where n is the root's whole buffer.

func linearGather(b *builder) {
	if b.Rank != b.Root {
		b.send(b.Root, b.Src.Span)
		return
	}
	b.copy(b.Dst.Block(b.Rank), b.Src.Span)
	for i := 1; i < b.Size; i++ {
		b.receive(b.next(i), b.Dst.Block(b.next(i)))
	}
}

func linearScatter(b *builder) {
	if b.Rank != b.Root {
		b.receive(b.Root, b.Dst.Span)
		return
	}
	for i := 1; i < b.Size; i++ {
		b.send(b.next(i), b.Src.Block(b.next(i)))
	}
	b.copy(b.Dst.Span, b.Src.Block(b.Rank))
}
