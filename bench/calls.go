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
	switch {
	case t.op.pair:
		return bindPair(ctx, c, t, dst, src)
	case t.op.onRing():
		return bindRing(ctx, c, t, dst, src)
	}
	work := collective(t, dst, src)
	if t.op.form == blocking {
		return func() error { return work(ctx, c) }
	}
	return bindRequest(ctx, t, func() *tutti.Request { return c.Prepare(work) })
}

// bindRequest prepares a persistent request once, and any other for each call.
func bindRequest(ctx context.Context, t *trial, prepare func() *tutti.Request) func() error {
	var r *tutti.Request
	return func() error {
		if r == nil || t.op.form != persistent {
			r = prepare()
		}
		if err := r.Start(); err != nil {
			return err
		}
		if t.meanwhile != nil {
			t.meanwhile(r)
		}
		return r.Wait(ctx)
	}
}

func collective[T any](t *trial, dst, src []T) func(context.Context, *tutti.Comm) error {
	op, root := t.reduction.op, t.root
	counts := slices.Repeat([]int{t.count}, t.ranks)
	switch t.op.call {
	case "bcast":
		if t.rank == root {
			dst = src
		}
		return func(ctx context.Context, c *tutti.Comm) error { return tutti.Bcast(ctx, c, dst, root) }
	case "reduce":
		return func(ctx context.Context, c *tutti.Comm) error { return tutti.Reduce(ctx, c, dst, src, op, root) }
	case "allreduce":
		return func(ctx context.Context, c *tutti.Comm) error { return tutti.Allreduce(ctx, c, dst, src, op) }
	case "reduce_scatter":
		return func(ctx context.Context, c *tutti.Comm) error { return tutti.ReduceScatter(ctx, c, dst, src, op) }
	case "reduce_scatterv":
		return func(ctx context.Context, c *tutti.Comm) error {
			return tutti.ReduceScatterv(ctx, c, dst, src, counts, op)
		}
	case "scan":
		return func(ctx context.Context, c *tutti.Comm) error { return tutti.Scan(ctx, c, dst, src, op) }
	case "exscan":
		return func(ctx context.Context, c *tutti.Comm) error { return tutti.Exscan(ctx, c, dst, src, op) }
	case "gather":
		return func(ctx context.Context, c *tutti.Comm) error { return tutti.Gather(ctx, c, dst, src, root) }
	case "gatherv":
		return func(ctx context.Context, c *tutti.Comm) error { return tutti.Gatherv(ctx, c, dst, src, counts, root) }
	case "scatter":
		return func(ctx context.Context, c *tutti.Comm) error { return tutti.Scatter(ctx, c, dst, src, root) }
	case "scatterv":
		return func(ctx context.Context, c *tutti.Comm) error { return tutti.Scatterv(ctx, c, dst, src, counts, root) }
	case "allgather":
		return func(ctx context.Context, c *tutti.Comm) error { return tutti.Allgather(ctx, c, dst, src) }
	case "allgatherv":
		return func(ctx context.Context, c *tutti.Comm) error { return tutti.Allgatherv(ctx, c, dst, src, counts) }
	case "alltoall":
		return func(ctx context.Context, c *tutti.Comm) error { return tutti.Alltoall(ctx, c, dst, src) }
	case "alltoallv":
		return func(ctx context.Context, c *tutti.Comm) error {
			return tutti.Alltoallv(ctx, c, dst, src, counts, counts)
		}
	}
	return func(ctx context.Context, c *tutti.Comm) error { return c.Barrier(ctx) }
}

func bindRing[T any](ctx context.Context, c *tutti.Comm, t *trial, dst, src []T) func() error {
	var ring tutti.Neighbors
	var in, out [][]T
	for nth := range perNeighbor.blocks(t.ranks) {
		ring.From, ring.To = append(ring.From, t.neighbor(nth)), append(ring.To, t.neighbor(1-nth))
		in = append(in, dst[nth*t.count:][:t.count])
		out = append(out, src[t.op.origin(t.position, nth).block*t.count:][:t.count])
	}
	if t.op.form == blocking {
		return func() error { return tutti.NeighborAlltoall(ctx, c, in, out, ring) }
	}
	return bindRequest(ctx, t, func() *tutti.Request { return tutti.PrepareNeighborAlltoall(c, in, out, ring) })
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
