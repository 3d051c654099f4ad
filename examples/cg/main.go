// Cg solves Poisson's equation on the unit square by conjugate gradients, and checks its answer.
// Each rank holds a tile of it. Neighbours exchange their edges while they compute, and dot products are an allreduce.
//
//	tutti run -n 4 build/examples/cg -grid 256
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"

	"github.com/tutti/tutti"
)

func main() {
	log.SetFlags(0)
	n := flag.Int("grid", 128, "points along each side of the square")
	flag.Parse()
	if err := run(context.Background(), *n); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, n int) error {
	world, err := tutti.Init(ctx)
	if err != nil {
		return err
	}
	defer world.Close()

	steps, worst, err := poisson(ctx, world, n)
	if err == nil && world.Rank() == 0 {
		fmt.Printf("solved %d×%d points on %d ranks in %d steps; the largest error is %.1e\n", n, n, world.Size(), steps, worst)
	}
	return err
}

// The problem is -∇²u = source, with u = 0 on the edge. The five-point stencil is exact for this solution,
// so whatever error remains is the solver's.
func solution(x, y float64) float64 { return x * (1 - x) * y * (1 - y) }
func source(x, y float64) float64   { return 2*x*(1-x) + 2*y*(1-y) }

// poisson solves the problem on n×n points, and returns the number of steps and the largest error at any point.
func poisson(ctx context.Context, c *tutti.Comm, n int) (steps int, worst float64, err error) {
	t, err := newTile(c, n)
	if err != nil {
		return 0, 0, err
	}
	u, steps, err := solve(ctx, t, t.sample(source))
	if err != nil {
		return 0, 0, err
	}
	largest := []float64{0}
	for i, want := range t.sample(solution) {
		largest[0] = max(largest[0], math.Abs(u[i]-want))
	}
	if err := tutti.Allreduce(ctx, c, largest, largest, tutti.Max); err != nil {
		return 0, 0, err
	}
	if largest[0] > 1e-9 {
		return 0, 0, fmt.Errorf("the answer is wrong by %.1e", largest[0])
	}
	return steps, largest[0], nil
}
