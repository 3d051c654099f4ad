package tutti_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/tutti/tutti"
)

// rough is a value whose sums depend on their order.
func rough(rank, i int) float32 {
	return float32(math.Sin(float64(1+rank+13*i)) * math.Pow(10, float64((rank*7+i)%9)))
}

// leftFold returns n sums from element at on, over the first so many ranks.
func leftFold(ranks, at, n int) []float32 {
	sums := make([]float32, n)
	for i := range sums {
		for rank := range ranks {
			sums[i] += rough(rank, at+i)
		}
	}
	return sums
}

func reducesFromTheLeft(ctx context.Context, c *tutti.Comm, block int) error {
	rank, size, n := c.Rank(), c.Size(), block*c.Size()
	input := make([]float32, n)
	for i := range input {
		input[i] = rough(rank, i)
	}
	all, rooted, scan, exscan, scattered := slices.Clone(input), make([]float32, n), slices.Clone(input), make([]float32, n), slices.Clone(input)
	err := errors.Join(
		tutti.Allreduce(ctx, c, all, all, tutti.Sum), tutti.Reduce(ctx, c, rooted, input, tutti.Sum, 1),
		tutti.Scan(ctx, c, scan, scan, tutti.Sum), tutti.Exscan(ctx, c, exscan, input, tutti.Sum),
		tutti.ReduceScatter(ctx, c, scattered[:block], scattered, tutti.Sum))
	total := leftFold(size, 0, n)
	if rank == 1 {
		err = errors.Join(err, equal(rooted, total))
	}
	return errors.Join(err, equal(all, total), equal(scan, leftFold(rank+1, 0, n)), equal(exscan, leftFold(rank, 0, n)),
		equal(scattered[:block], total[rank*block:][:block]))
}

func TestReproducibleModeGivesTheSameBitsHoweverTheJobRuns(t *testing.T) {
	const size = 10
	main := func(ctx context.Context, c *tutti.Comm) error {
		return errors.Join(reducesFromTheLeft(ctx, c, 0), reducesFromTheLeft(ctx, c, 3), reducesFromTheLeft(ctx, c, 301))
	}
	for _, nodes := range [][]int{nil, {0, 0, 0, 0, 0, 1, 1, 1, 1, 1}, {0, 1, 2, 0, 1, 2, 0, 1, 2, 3}} {
		for _, algorithm := range []string{"", "ring,shm_sliced:4K,bruck"} {
			j := job{Size: size, Nodes: nodes, Settings: map[string]string{"TUTTI_REPRODUCIBLE": "1", "TUTTI_ALGORITHM": algorithm}}
			if err := j.run(main); err != nil {
				t.Errorf("%+v: %v", j, err)
			}
		}
		// One node that is crowded folds from the left anyway.
		if err := (job{Size: size, Nodes: nodes}).run(main); err == nil && nodes != nil {
			t.Errorf("nodes %v: the order makes no difference even without the mode", nodes)
		}
	}
	long := job{Size: 3, Nodes: []int{0, 1, 1}, Settings: map[string]string{"TUTTI_REPRODUCIBLE": "1"}}
	if err := long.run(func(ctx context.Context, c *tutti.Comm) error { return reducesFromTheLeft(ctx, c, 100_001) }); err != nil {
		t.Error(fmt.Errorf("in several rounds: %w", err))
	}
}
