package tutti

import (
	"context"
	"slices"

	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/kernel/element"
)

// AllreduceValue returns op over the values of all ranks. It is [Allreduce] of one element.
func AllreduceValue[T any](ctx context.Context, c *Comm, value T, op Op) (result T, err error) {
	cell, err := cellOf[T](c.engine())
	if err != nil {
		return result, c.explain("allreduce", err)
	}
	cell[0] = value
	if err := Allreduce(ctx, c, cell, cell, op); err != nil {
		return result, err
	}
	return cell[0], nil
}

// BcastValue returns the root's value on every rank. The others' values are ignored, and they need not know its length.
// The package's documentation says which types can be sent.
func BcastValue[T any](ctx context.Context, c *Comm, value T, root int) (result T, err error) {
	if err := c.engine().Usable(); err != nil {
		return result, c.explain("bcast", err)
	}
	var data []byte
	if c.Rank() == root {
		if data, err = encode(value); err != nil {
			return result, c.explain("bcast", err)
		}
	}
	told := []header{headerOf[T](data)}
	if err := Bcast(ctx, c, told, root); err != nil {
		return result, err
	}
	if err := told[0].check(root); err != nil {
		return result, c.explain("bcast", err)
	}
	if c.Rank() != root {
		data = make([]byte, told[0].bytes)
	}
	if err := Bcast(ctx, c, data, root); err != nil {
		return result, err
	}
	result, err = decode[T](told[0], data, root)
	return result, c.explain("bcast", err)
}

// GatherValues returns each rank's value, in the order of ranks, on the root, and nil on the others.
// Values may differ in length. The package's documentation says which types can be sent.
func GatherValues[T any](ctx context.Context, c *Comm, value T, root int) ([]T, error) {
	return collect(c, "gather", value,
		func(dst, src []header) error { return Gather(ctx, c, dst, src, root) },
		func(dst, src []byte, counts []int) (bool, error) {
			return c.Rank() == root, Gatherv(ctx, c, dst, src, counts, root)
		})
}

// AllgatherValues is [GatherValues] with the result on every rank.
func AllgatherValues[T any](ctx context.Context, c *Comm, value T) ([]T, error) {
	return collect(c, "allgather", value,
		func(dst, src []header) error { return Allgather(ctx, c, dst, src) },
		func(dst, src []byte, counts []int) (bool, error) { return true, Allgatherv(ctx, c, dst, src, counts) })
}

// collect gathers the headers of the ranks' values and then their bytes, and decodes them if this rank has received them.
func collect[T any](c *Comm, call string, value T,
	gatherHeaders func(dst, src []header) error, gatherBytes func(dst, src []byte, counts []int) (received bool, _ error),
) ([]T, error) {
	if err := c.engine().Usable(); err != nil {
		return nil, c.explain(call, err)
	}
	own, err := encode(value)
	if err != nil {
		return nil, c.explain(call, err)
	}
	told, lengths, total := slices.Repeat([]header{headerOf[T](nil)}, c.Size()), make([]int, c.Size()), 0
	if err := gatherHeaders(told, []header{headerOf[T](own)}); err != nil {
		return nil, err
	}
	for rank, h := range told {
		if err := h.check(rank); err != nil {
			return nil, c.explain(call, err)
		}
		lengths[rank], total = h.bytes, total+h.bytes
	}
	all := make([]byte, total)
	if received, err := gatherBytes(all, own, lengths); err != nil || !received {
		return nil, err
	}
	values := make([]T, len(lengths))
	for rank, length := range lengths {
		if values[rank], err = decode[T](told[rank], all[:length], rank); err != nil {
			return nil, c.explain(call, err)
		}
		all = all[length:]
	}
	return values, nil
}

func cellOf[T any](e *engine.Comm) ([]T, error) {
	if err := e.Usable(); err != nil {
		return nil, err
	}
	return element.Cell[T](&e.Elements)
}
