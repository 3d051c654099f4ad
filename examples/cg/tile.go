package main

import (
	"context"
	"fmt"

	"github.com/tutti/tutti"
)

// A tile is one rank's part of an n×n square of points. A vector holds a value for each of its points, row by row.
type tile struct {
	comm       *tutti.Comm
	n          int
	row, col   int // of its first point
	rows, cols int

	sides    [4]side // top, bottom, left and right, as the grid lists neighbours
	exchange *tutti.Request
}

// A side is a tile's outermost row or column.
type side struct {
	first, stride int       // where its points are in a vector
	edge          []float64 // their values, for the neighbour
	halo          []float64 // the neighbour's values; zero at the square's edge, where there is none
}

func newTile(c *tutti.Comm, n int) (*tile, error) {
	grid, err := tutti.NewGrid(c, []int{0, 0}, nil)
	if err != nil {
		return nil, err
	}
	dims, at := grid.Dims(), grid.Coords(c.Rank())
	if n < dims[0] {
		return nil, fmt.Errorf("%d rows are too few for %d×%d ranks; raise -grid", n, dims[0], dims[1])
	}
	t := &tile{comm: c, n: n, row: n * at[0] / dims[0], col: n * at[1] / dims[1]}
	t.rows, t.cols = n*(at[0]+1)/dims[0]-t.row, n*(at[1]+1)/dims[1]-t.col

	var halos, edges [][]float64
	for i, s := range [4]struct{ first, stride, length int }{
		{0, 1, t.cols}, {(t.rows - 1) * t.cols, 1, t.cols}, {0, t.cols, t.rows}, {t.cols - 1, t.cols, t.rows},
	} {
		t.sides[i] = side{s.first, s.stride, make([]float64, s.length), make([]float64, s.length)}
		halos, edges = append(halos, t.sides[i].halo), append(edges, t.sides[i].edge)
	}
	t.exchange = tutti.PrepareNeighborAlltoall(c, halos, edges, grid.Neighbors())
	return t, nil
}

func (t *tile) spacing() float64 { return 1 / float64(t.n+1) }

// sample returns the vector of f's values.
func (t *tile) sample(f func(x, y float64) float64) []float64 {
	v, h := make([]float64, t.rows*t.cols), t.spacing()
	for i := range v {
		v[i] = f(float64(t.col+i%t.cols+1)*h, float64(t.row+i/t.cols+1)*h)
	}
	return v
}

// dot returns the dot product over the whole square. All ranks get the same bits, so all take the same decisions.
func (t *tile) dot(ctx context.Context, a, b []float64) (float64, error) {
	sum := 0.0
	for i := range a {
		sum += a[i] * b[i]
	}
	return tutti.AllreduceValue(ctx, t.comm, sum, tutti.Sum)
}

// laplace sets dst to -∇²v. It adds up the tile's own terms while the neighbours' are on their way.
func (t *tile) laplace(ctx context.Context, dst, v []float64) error {
	for _, s := range t.sides {
		for i := range s.edge {
			s.edge[i] = v[s.first+i*s.stride]
		}
	}
	if err := t.exchange.Start(); err != nil {
		return err
	}
	scale := 1 / (t.spacing() * t.spacing())
	for i := range v {
		dst[i] = (4*v[i] - t.around(v, i)) * scale
	}
	if err := t.exchange.Wait(ctx); err != nil {
		return err
	}
	for _, s := range t.sides {
		for i, value := range s.halo {
			dst[s.first+i*s.stride] -= value * scale
		}
	}
	return nil
}

// around returns the sum of the values next to point i, as far as they are in the tile.
func (t *tile) around(v []float64, i int) (sum float64) {
	if i >= t.cols {
		sum += v[i-t.cols]
	}
	if i+t.cols < len(v) {
		sum += v[i+t.cols]
	}
	if i%t.cols > 0 {
		sum += v[i-1]
	}
	if i%t.cols < t.cols-1 {
		sum += v[i+1]
	}
	return sum
}
