package tutti

import (
	"context"

	"github.com/tutti/tutti/coll"
)

// Bcast copies the root's buf into every other rank's, which must be as long.
func Bcast[T any](ctx context.Context, c *Comm, buf []T, root int) error {
	return run(ctx, c, buf, nil, &arguments{kind: coll.Bcast, root: root})
}

// Reduce sets each element of the root's dst to op over that element of all ranks' src. Dst may be src.
func Reduce[T any](ctx context.Context, c *Comm, dst, src []T, op Op, root int) error {
	return run(ctx, c, dst, src, &arguments{kind: coll.Reduce, op: op, root: root})
}

// Allreduce sets each element of every rank's dst to op over that element of all ranks' src. Dst may be src.
func Allreduce[T any](ctx context.Context, c *Comm, dst, src []T, op Op) error {
	return run(ctx, c, dst, src, &arguments{kind: coll.Allreduce, op: op})
}

// ReduceScatter reduces src as [Allreduce] does, and gives rank r block r of the result: len(src) is Size × len(dst).
// Dst may be this rank's block of src, or start where src does.
func ReduceScatter[T any](ctx context.Context, c *Comm, dst, src []T, op Op) error {
	return run(ctx, c, dst, src, &arguments{kind: coll.ReduceScatter, op: op})
}

// ReduceScatterv is [ReduceScatter] with counts[r] elements in block r. All ranks give the same counts.
func ReduceScatterv[T any](ctx context.Context, c *Comm, dst, src []T, counts []int, op Op) error {
	return run(ctx, c, dst, src, &arguments{kind: coll.ReduceScatterv, op: op, srcCounts: counts})
}

// Scan sets rank r's dst to op over the src of ranks 0 to r. Dst may be src.
func Scan[T any](ctx context.Context, c *Comm, dst, src []T, op Op) error {
	return run(ctx, c, dst, src, &arguments{kind: coll.Scan, op: op})
}

// Exscan sets rank r's dst to op over the src of ranks 0 to r-1, and leaves rank 0's alone. Dst may be src.
func Exscan[T any](ctx context.Context, c *Comm, dst, src []T, op Op) error {
	return run(ctx, c, dst, src, &arguments{kind: coll.Exscan, op: op})
}

// Gather copies rank r's src into block r of the root's dst: len(dst) is Size × len(src).
// The root's src may be its own block of dst.
func Gather[T any](ctx context.Context, c *Comm, dst, src []T, root int) error {
	return run(ctx, c, dst, src, &arguments{kind: coll.Gather, root: root})
}

// Gatherv is [Gather] with counts[r] elements from rank r. Only the root uses counts.
func Gatherv[T any](ctx context.Context, c *Comm, dst, src []T, counts []int, root int) error {
	return run(ctx, c, dst, src, &arguments{kind: coll.Gatherv, root: root, dstCounts: counts})
}

// Scatter copies block r of the root's src into rank r's dst: len(src) is Size × len(dst).
// The root's dst may be its own block of src.
func Scatter[T any](ctx context.Context, c *Comm, dst, src []T, root int) error {
	return run(ctx, c, dst, src, &arguments{kind: coll.Scatter, root: root})
}

// Scatterv is [Scatter] with counts[r] elements for rank r. Only the root uses counts.
func Scatterv[T any](ctx context.Context, c *Comm, dst, src []T, counts []int, root int) error {
	return run(ctx, c, dst, src, &arguments{kind: coll.Scatterv, root: root, srcCounts: counts})
}

// Allgather copies rank r's src into block r of every rank's dst: len(dst) is Size × len(src).
// Src may be this rank's block of dst.
func Allgather[T any](ctx context.Context, c *Comm, dst, src []T) error {
	return run(ctx, c, dst, src, &arguments{kind: coll.Allgather})
}

// Allgatherv is [Allgather] with counts[r] elements from rank r. All ranks give the same counts.
func Allgatherv[T any](ctx context.Context, c *Comm, dst, src []T, counts []int) error {
	return run(ctx, c, dst, src, &arguments{kind: coll.Allgatherv, dstCounts: counts})
}

// Alltoall copies block j of rank i's src into block i of rank j's dst. Each buffer is Size equal blocks.
// Dst may be src.
func Alltoall[T any](ctx context.Context, c *Comm, dst, src []T) error {
	return run(ctx, c, dst, src, &arguments{kind: coll.Alltoall})
}

// Alltoallv is [Alltoall] in which this rank sends srcCounts[r] elements to rank r, and gets dstCounts[r] from it.
// Dst may be src if the two lists are equal.
func Alltoallv[T any](ctx context.Context, c *Comm, dst, src []T, dstCounts, srcCounts []int) error {
	return run(ctx, c, dst, src, &arguments{kind: coll.Alltoallv, dstCounts: dstCounts, srcCounts: srcCounts})
}
