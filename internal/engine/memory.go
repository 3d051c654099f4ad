package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/mpool"
	"github.com/tutti/tutti/internal/node"
)

// Alloc returns n > 0 zeroed bytes that other ranks can read in place. They outlive the communicator.
func (c *Comm) Alloc(n int) ([]byte, error) {
	mem, err := c.process.node.Buffers.Alloc(n)
	if err == nil {
		c.process.holds.Add(1)
	}
	return mem, err
}

// Free releases a buffer from Alloc.
func (c *Comm) Free(mem []byte) error {
	if c == nil {
		return errNil
	}
	if err := c.process.node.Buffers.Free(mem); err != nil {
		return err
	}
	return c.process.release()
}

// Commons returns a zeroed cache line that all the communicator's ranks share until Close. It is collective,
// and they must be on one node.
func (c *Comm) Commons(ctx context.Context) (*[64]byte, error) {
	if err := c.Usable(); err != nil {
		return nil, err
	}
	segment := c.process.node.Segment
	var extent mpool.Extent
	var mem []byte
	var failure error
	if c.rank == 0 {
		extent, mem, failure = segment.Extend(64)
	}
	extents, err := allgather(ctx, c, extent)
	switch {
	case err != nil || failure != nil:
		return nil, errors.Join(err, failure)
	case extents[0] == mpool.Extent{}:
		return nil, c.process.blame(c.members.At(0), fault.ErrNoMemory, "found no shared memory")
	case c.rank != 0:
		if mem, err = segment.Map(extents[0]); err != nil {
			return nil, err
		}
	}
	c.commons = append(c.commons, mem)
	return (*[64]byte)(mem), nil
}

// agreeOnSingleCopy turns single copy on if it works for all ranks and, unless it is forced, pays on rank 0.
func (c *Comm) agreeOnSingleCopy(ctx context.Context) error {
	n, mode := c.process.node, c.process.cfg.Settings.SingleCopy
	if mode == "off" || c.size == 1 {
		return nil
	}
	vote := n.SingleCopyAllowed()
	if vote && mode == "auto" && c.rank == 0 && !n.Policy.Crowded { // if it is, no two copies run side by side
		vote, _ = node.SingleCopyPays()
	}
	votes, err := allgather(ctx, c, vote)
	if err != nil {
		return err
	}
	n.SingleCopy = !slices.Contains(votes, false)
	return nil
}
