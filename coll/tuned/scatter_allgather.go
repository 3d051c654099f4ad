package tuned

// scatter_allgather: the root scatters a block to each rank down a binomial tree, and the ranks then share their blocks
// as in the second half of the circulant allreduce. The root only sends, so its buffer is not written.
//
// Limits: it moves twice the bytes of a long pipeline.
// Source: van de Geijn's bcast, as in Thakur, Rabenseifner and Gropp, "Optimization of collective communication
//         operations in MPICH", 2005.
// Cost:   2 log p α + 2nβ(p-1)/p.

func scatterAllgatherBcast(b *builder) {
	b.knomial(2).scatter(b, b.Dst, b.Dst.Block(b.Rank))
	b.circulantShare(b.Root)
}
