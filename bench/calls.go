package bench

import (
	"context"
	"slices"
	"unsafe"

	"github.com/tutti/tutti"
)

// bind returns a trial's call, made through the same typed API as a program's.
func bind[T any](ctx context.Context, c *tutti.Comm, t *trial) func() error {
	dst, src := typed[T](t.dst), typed[T](t.src)
	op, root := t.reduction.op, t.root
	counts := slices.Repeat([]int{t.count}, t.ranks)
	switch t.op.name {
	case "bcast":
		if t.rank == root {
			dst = src
		}
		return func() error { return tutti.Bcast(ctx, c, dst, root) }
	case "reduce":
		return func() error { return tutti.Reduce(ctx, c, dst, src, op, root) }
	case "allreduce":
		return func() error { return tutti.Allreduce(ctx, c, dst, src, op) }
	case "reduce_scatter":
		return func() error { return tutti.ReduceScatter(ctx, c, dst, src, op) }
	case "reduce_scatterv":
		return func() error { return tutti.ReduceScatterv(ctx, c, dst, src, counts, op) }
	case "scan":
		return func() error { return tutti.Scan(ctx, c, dst, src, op) }
	case "exscan":
		return func() error { return tutti.Exscan(ctx, c, dst, src, op) }
	case "gather":
		return func() error { return tutti.Gather(ctx, c, dst, src, root) }
	case "gatherv":
		return func() error { return tutti.Gatherv(ctx, c, dst, src, counts, root) }
	case "scatter":
		return func() error { return tutti.Scatter(ctx, c, dst, src, root) }
	case "scatterv":
		return func() error { return tutti.Scatterv(ctx, c, dst, src, counts, root) }
	case "allgather":
		return func() error { return tutti.Allgather(ctx, c, dst, src) }
	case "allgatherv":
		return func() error { return tutti.Allgatherv(ctx, c, dst, src, counts) }
	case "alltoall":
		return func() error { return tutti.Alltoall(ctx, c, dst, src) }
	case "alltoallv":
		return func() error { return tutti.Alltoallv(ctx, c, dst, src, counts, counts) }
	case "barrier":
		return func() error { return c.Barrier(ctx) }
	}
	return bindPair(ctx, c, t, dst, src)
}

func bindPair[T any](ctx context.Context, c *tutti.Comm, t *trial, dst, src []T) func() error {
	peer := t.partner()
	send := func() error { return tutti.Send(ctx, c, src, peer, 0) }
	receive := func() error {
		_, err := tutti.Recv(ctx, c, dst, peer, 0)
		return err
	}
	// The root starts, and its partner answers. A stream's answer is empty.
	first, last := send, receive
	if t.rank != t.root {
		first, last = receive, send
	}
	switch {
	case peer < 0:
		return func() error { return nil }
	case t.op.name == "exchange":
		return func() error {
			_, err := tutti.SendRecv(ctx, c, dst, src, peer, peer, 0)
			return err
		}
	case t.op.name == "stream":
		return func() error { return repeatThen(window, first, last) }
	}
	return func() error { return repeatThen(1, first, last) }
}

func repeatThen(n int, repeated, last func() error) error {
	for range n {
		if err := repeated(); err != nil {
			return err
		}
	}
	return last()
}

func typed[T any](memory []byte) []T {
	if len(memory) == 0 {
		return nil
	}
	var value T
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), len(memory)/int(unsafe.Sizeof(value)))
}
