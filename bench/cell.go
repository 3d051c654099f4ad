package bench

import (
	"fmt"

	"github.com/tutti/tutti/internal/config"
)

// A Cell is one call to be timed. Fields that mean nothing for its operation are zero.
type Cell struct {
	Op        string `json:"op"`
	Bytes     int    `json:"bytes"`
	Ranks     int    `json:"ranks"`
	Type      string `json:"type,omitempty"`
	Reduction string `json:"reduction,omitempty"`
	Root      int    `json:"root,omitempty"`
	InPlace   bool   `json:"in_place,omitempty"`
}

func (c Cell) String() string {
	return fmt.Sprintf("%s of %s on %d ranks", c.Op, config.FormatSize(c.Bytes), c.Ranks)
}

func (c Cell) check() error {
	e, r := named(elements, c.Type), named(reductions, c.Reduction)
	switch {
	case e == nil:
	case c.Bytes < 0 || c.Bytes%e.size != 0:
		return fmt.Errorf("%d bytes is not a whole number of %v elements; use a multiple of %d", c.Bytes, e, e.size)
	case r != nil && e.class < r.needs:
		return fmt.Errorf("%v has no %v; time that reduction with another type, such as int32", e, r)
	case c.largestBuffer() > machineMemory():
		return c.tooLarge(c.largestBuffer())
	}
	return nil
}

func (c Cell) tooLarge(need float64) error {
	return fmt.Errorf("%v needs %.1f GiB, and this machine has %.1f; use smaller sizes or fewer ranks",
		c, need/(1<<30), machineMemory()/(1<<30))
}

// memory returns the bytes in all ranks' buffers, as a float so that no size overflows.
func (c Cell) memory() float64 {
	op := named(operations, c.Op)
	atRoot := op.src.root.blocks(c.Ranks) + op.dst.root.blocks(c.Ranks)
	elsewhere := op.src.others.blocks(c.Ranks) + op.dst.others.blocks(c.Ranks)
	return float64(atRoot+(c.Ranks-1)*elsewhere) * float64(c.Bytes)
}

func (c Cell) largestBuffer() float64 {
	op := named(operations, c.Op)
	return float64(max(op.src.root, op.dst.root).blocks(c.Ranks)) * float64(c.Bytes)
}

// bandwidths returns, in GB/s, the rate of the largest buffer and the rate that the busiest link must then have had.
func (c Cell) bandwidths(microseconds float64) (algorithm, bus float64) {
	op := named(operations, c.Op)
	if op == nil || microseconds <= 0 {
		return 0, 0
	}
	algorithm = c.largestBuffer() / microseconds / 1e3
	if op.crossings == 0 {
		return algorithm, algorithm
	}
	return algorithm, algorithm * float64(op.crossings*max(0, c.Ranks-1)) / float64(max(1, c.Ranks))
}
