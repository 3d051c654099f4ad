package bench

import (
	"fmt"
	"strconv"
	"strings"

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

// Call takes the cell's Op apart. One that several groups of ranks make at the same time ends in their number, as
// allreduce/4 does.
func (c Cell) Call() (op string, groups int) {
	op, number, _ := strings.Cut(c.Op, "/")
	groups, _ = strconv.Atoi(number) // 0 if there is none
	return op, max(1, groups)
}

func (c Cell) operation() *operation {
	op, _ := c.Call()
	return named(operations, op)
}

func (c Cell) groups() int {
	_, groups := c.Call()
	return groups
}

func (c Cell) groupSize() int { return c.Ranks / c.groups() }

func (c Cell) String() string {
	return fmt.Sprintf("%s of %s on %d ranks", c.Op, config.FormatSize(c.Bytes), c.Ranks)
}

func (c Cell) check() error {
	e, r := named(elements, c.Type), named(reductions, c.Reduction)
	switch {
	case c.Ranks%c.groups() != 0:
		return fmt.Errorf("%d ranks do not divide into %d equal groups; change one of the numbers", c.Ranks, c.groups())
	case c.operation().pair && c.groupSize() < 2:
		return fmt.Errorf("%s is between two ranks, and has only one; start more", c.Op)
	case c.Root >= c.groupSize():
		return fmt.Errorf("the root %d is none of a group's %d ranks; use 0 to %d", c.Root, c.groupSize(), c.groupSize()-1)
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
	op, ranks := c.operation(), c.groupSize()
	atRoot := op.src.root.blocks(ranks) + op.dst.root.blocks(ranks)
	elsewhere := op.src.others.blocks(ranks) + op.dst.others.blocks(ranks)
	return float64(atRoot+(ranks-1)*elsewhere) * float64(c.groups()) * float64(c.Bytes)
}

func (c Cell) largestBuffer() float64 {
	op := c.operation()
	return float64(max(op.src.root, op.dst.root).blocks(c.groupSize())) * float64(c.Bytes)
}

// bandwidths returns, in GB/s, the rate of the largest buffer and the rate that the busiest link must then have had.
func (c Cell) bandwidths(microseconds float64) (algorithm, bus float64) {
	op := c.operation()
	if op == nil || microseconds <= 0 {
		return 0, 0
	}
	algorithm = float64(c.groups()) * c.largestBuffer() / microseconds / 1e3
	if op.crossings == 0 {
		return algorithm, algorithm
	}
	return algorithm, algorithm * float64(op.crossings*max(0, c.groupSize()-1)) / float64(max(1, c.groupSize()))
}
