package tuned

// scatter_gather: the circulant reduce-scatter leaves a block of the result on each rank, and the root gathers them
// up a binomial tree. It is scatter_allgather backwards.
//
// Limits: it does not keep rank order. Ranks other than the root need up to n bytes of scratch, and as many to receive.
// Source: Rabenseifner's reduce, as in Thakur, Rabenseifner and Gropp, "Optimization of collective communication
//         operations in MPICH", 2005.
// Cost:   2 log p α + (2nβ + nγ)(p-1)/p.

func scatterGatherReduce(b *builder) {
	all := b.Dst
	if b.Rank != b.Root {
		all = b.scratchLike(b.Src)
	}
	own := all.Block(b.Rank)
	b.circulantReduce(&all, own)
	b.knomial(2).gather(b, all, own)
}
