package tutti

import (
	"fmt"
	"slices"

	"github.com/tutti/tutti/internal/fault"
)

// A Grid gives a communicator's ranks coordinates, of which the last changes fastest. It is arithmetic, and involves no
// other rank. As a slice does, its methods panic on a rank or a dimension that it does not have.
type Grid struct {
	dims       []int
	periodic   []bool
	rank, size int
}

// NewGrid lays c's ranks out with dims[i] of them along dimension i. It chooses the dims that are 0, as near to each
// other as it can and the largest first. A periodic dimension wraps around; if periodic is nil, none does.
func NewGrid(c *Comm, dims []int, periodic []bool) (*Grid, error) {
	if c == nil {
		return nil, c.explain("grid", c.engine().Usable())
	}
	if periodic != nil && len(periodic) != len(dims) {
		return nil, c.explain("grid", fault.Argument("len(periodic) is %d; it must be nil, or have an entry for each of the %d dimensions",
			len(periodic), len(dims)))
	}
	chosen, err := chooseDims(c.Size(), dims)
	if err != nil {
		return nil, c.explain("grid", err)
	}
	g := &Grid{dims: chosen, periodic: make([]bool, len(dims)), rank: c.Rank(), size: c.Size()}
	copy(g.periodic, periodic)
	return g, nil
}

// Dims returns the number of ranks along each dimension.
func (g *Grid) Dims() []int { return slices.Clone(g.dims) }

// Coords returns a rank's coordinates.
func (g *Grid) Coords(rank int) []int {
	if uint(rank) >= uint(g.size) {
		panic(fmt.Sprintf("tutti: a grid of %d ranks has no rank %d", g.size, rank))
	}
	coords := make([]int, len(g.dims))
	for d, n := range slices.Backward(g.dims) {
		coords[d], rank = rank%n, rank/n
	}
	return coords
}

// Rank returns the rank at some coordinates, or [NoRank] if they are beyond an edge that is not periodic.
func (g *Grid) Rank(coords ...int) (rank int) {
	if len(coords) != len(g.dims) {
		panic(fmt.Sprintf("tutti: a grid of %d dimensions was given %d coordinates", len(g.dims), len(coords)))
	}
	for d, n := range g.dims {
		if !g.periodic[d] && uint(coords[d]) >= uint(n) {
			return NoRank
		}
		rank = rank*n + (coords[d]%n+n)%n
	}
	return rank
}

// Shift returns whom this rank receives from and sends to when all pass data so many steps up a dimension.
// Either may be [NoRank].
func (g *Grid) Shift(dim, steps int) (from, to int) {
	below, above := g.Coords(g.rank), g.Coords(g.rank)
	below[dim] -= steps
	above[dim] += steps
	return g.Rank(below...), g.Rank(above...)
}

// Neighbors returns this rank's: the one below it and then the one above, for each dimension in turn.
// A block that is sent upwards arrives as the one from below.
func (g *Grid) Neighbors() Neighbors {
	var ranks []int
	for dim := range g.dims {
		below, above := g.Shift(dim, 1)
		ranks = append(ranks, below, above)
	}
	return Neighbors{From: ranks, To: slices.Clone(ranks), Paired: true}
}

// chooseDims returns dims without its zeros.
func chooseDims(size int, dims []int) ([]int, error) {
	rest, free := size, 0
	for d, n := range dims {
		switch {
		case n < 0:
			return nil, fault.Argument("dims[%d] is %d; give a number of ranks, or 0 to have it chosen", d, n)
		case n == 0:
			free++
		case rest%n != 0:
			return nil, misfit(size, dims)
		default:
			rest /= n
		}
	}
	factors, ok := evenFactors(rest, free, rest)
	if !ok {
		return nil, misfit(size, dims)
	}
	chosen := slices.Clone(dims)
	for _, factor := range factors {
		chosen[slices.Index(chosen, 0)] = factor
	}
	return chosen, nil
}

func misfit(size int, dims []int) error {
	return fault.Argument("%d ranks do not make a grid of %v; the product must be %[1]d, and a 0 is chosen to fit", size, dims)
}

// evenFactors returns count factors of n, none above most, in falling order. Each is the least that the rest allow.
func evenFactors(n, count, most int) (factors []int, ok bool) {
	if count == 0 {
		return nil, n == 1
	}
	for factor := 1; factor <= min(n, most); factor++ {
		if n%factor != 0 {
			continue
		}
		if rest, ok := evenFactors(n/factor, count-1, factor); ok {
			return append([]int{factor}, rest...), true
		}
	}
	return nil, false
}
