package engine

import (
	"context"
	"errors"

	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/mpool"
)

// SharedLine returns a zeroed cache line that all the communicator's ranks share until Close. It is collective,
// and they must be on one node.
func (c *Comm) SharedLine(ctx context.Context) (*[64]byte, error) {
	if err := c.Usable(); err != nil {
		return nil, err
	}
	segment := c.process.Node.Segment
	var extent mpool.Extent
	var mem []byte
	var failure error
	if c.rank == 0 {
		extent, mem, failure = segment.Extend(64)
	}
	extents, err := Allgather(ctx, c, extent)
	switch {
	case err != nil || failure != nil:
		return nil, errors.Join(err, failure)
	case extents[0] == mpool.Extent{}:
		return nil, c.process.Blame(c.members.At(0), fault.ErrNoMemory, "found no shared memory")
	case c.rank != 0:
		if mem, err = segment.Map(extents[0]); err != nil {
			return nil, err
		}
	}
	c.sharedLines = append(c.sharedLines, mem)
	return (*[64]byte)(mem), nil
}
