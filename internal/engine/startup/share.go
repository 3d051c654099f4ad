package startup

import (
	"context"
	"slices"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/kernel/element"
	"github.com/tutti/tutti/internal/network/scratch"
)

// share returns the bytes of a communicator's rank 0.
func share(ctx context.Context, c *engine.Comm, data []byte) ([]byte, error) {
	length := []int{len(data)}
	if err := c.RunOwn(ctx, coll.Call{Kind: coll.Bcast, Dst: coll.Buffer{Bytes: element.Bytes(length)}}); err != nil || length[0] == 0 {
		return nil, err
	}
	var memory scratch.Memory
	room, err := memory.Reserve(length[0])
	if err != nil {
		return nil, err
	}
	copy(room, data)
	if err := c.RunOwn(ctx, coll.Call{Kind: coll.Bcast, Dst: coll.Buffer{Bytes: room}}); err != nil {
		return nil, err // and the transport may still be reading
	}
	defer memory.Free()
	return slices.Clone(room), nil
}
