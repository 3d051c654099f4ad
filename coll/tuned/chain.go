package tuned

// chain: segments flow along a line of all ranks, so that every link carries the data once and all work at the same
// time. The line of a bcast or reduce starts at the root and goes round the circle; that of a scan starts at rank 0.
//
// Limits: the pipeline takes p-2 segments' time to fill. A reduce does not keep rank order.
// Source: folklore.
// Cost:   with s segments, (p-2+s)(α + nβ/s), and nγ/s more in each if it reduces.

func chainBcast(b *builder) { b.treeBcast(b.chain(), b.segments(b.Dst.N, 1)) }

func chainReduce(b *builder) { b.treeReduce(b.chain(), b.segments(b.Src.N, 1)) }

func (b *builder) chain() *tree {
	t := b.newTree(0)
	if b.Rank != b.Root {
		t.parent = b.next(-1)
	}
	if b.next(1) != b.Root {
		t.children = append(t.children, b.next(1))
	}
	return t
}

func chainScan(b *builder) {
	segments := b.segments(b.Src.N, 1)
	for i := range segments {
		input, output := b.part(b.Src.Span, i, segments), b.part(b.Dst.Span, i, segments)
		if b.Rank == 0 {
			b.send(1, input)
			b.copy(output, input)
			continue
		}
		b.absorb(output, input, b.Rank-1)
		if b.Rank+1 < b.Size {
			b.send(b.Rank+1, output)
		}
	}
}

func chainExscan(b *builder) {
	segments := b.segments(b.Src.N, 1)
	sums := b.segmentSlots(inFlight, b.Src.N, segments)
	for i := range segments {
		input := b.part(b.Src.Span, i, segments)
		switch b.Rank {
		case 0:
			b.send(1, input)
		case b.Size - 1:
			b.receive(b.Rank-1, b.part(b.Dst.Span, i, segments))
		default:
			output, sum := b.part(b.Dst.Span, i, segments), sums.take(input.N)
			earlier := b.landing(output, input)
			b.receive(b.Rank-1, earlier)
			b.reduce(sum, earlier, input)
			b.send(b.Rank+1, sum)
			b.copy(output, earlier)
		}
	}
}
