package tuned

// rabenseifner: two ranks swap halves, and each reduces one; then each does the same with its half and another
// partner, until it alone has the result for a piece. The same pairs then swap results, in the opposite order.
// The nearest ranks pair first, which keeps rank order.
//
// Limits: where p is not a power of two, ranks outside the core cost 2α + 2nβ + nγ more.
// Source: Thakur, Rabenseifner and Gropp, "Optimization of collective communication operations in MPICH", 2005.
// Cost:   2 log p α + (2nβ + nγ)(p-1)/p.

func rabenseifnerAllreduce(b *builder) {
	b.allreduceInCore(b.newCore(2), func(b *builder, c core, input span) { halve(b, c, 1, b.Dst.Span, input) })
}

// halve fills result, given a partial result that covers a run of stride members.
func halve(b *builder, c core, stride int, result, partial span) {
	if stride == c.size {
		return
	}
	peer, side := c.rank(c.self^stride), c.self/stride%2
	kept := b.part(result, side, 2)
	b.send(peer, b.part(partial, 1-side, 2))
	b.absorb(kept, b.part(partial, side, 2), peer)
	halve(b, c, 2*stride, kept, kept)
	b.send(peer, kept)
	b.receive(peer, b.part(result, 1-side, 2))
}
