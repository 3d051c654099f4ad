package tutti_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/tuttitest"
)

func TestAGridIsAsNearToACubeAsItsRanksAllow(t *testing.T) {
	for size, cases := range map[int][][2][]int{
		1:  {{{}, {}}, {{0, 0}, {1, 1}}},
		7:  {{{0, 0}, {7, 1}}},
		6:  {{{0, 0}, {3, 2}}, {{0, 3, 0}, {2, 3, 1}}, {{2, 3}, {2, 3}}},
		16: {{{0, 0, 0}, {4, 2, 2}}},
		72: {{{0, 0}, {9, 8}}, {{0, 0, 0}, {6, 4, 3}}},
	} {
		tuttitest.Run(t, size, func(_ context.Context, c *tutti.Comm) error {
			for _, dims := range cases {
				g, err := tutti.NewGrid(c, dims[0], nil)
				if err != nil {
					return err
				}
				if err := errors.Join(equal(g.Dims(), dims[1]), equal([]int{g.Rank(g.Coords(c.Rank())...)}, []int{c.Rank()})); err != nil {
					return fmt.Errorf("%v: %w", dims[0], err)
				}
			}
			return nil
		})
	}
}

func TestShiftsWrapOnlyAroundPeriodicDimensions(t *testing.T) {
	const no = tutti.NoRank
	// 0 1 2
	// 3 4 5
	neighbours := [][]int{{no, 3, 2, 1}, {no, 4, 0, 2}, {no, 5, 1, 0}, {0, no, 5, 4}, {1, no, 3, 5}, {2, no, 4, 3}}
	tuttitest.Run(t, 6, func(_ context.Context, c *tutti.Comm) error {
		g, err := tutti.NewGrid(c, []int{2, 0}, []bool{false, true})
		if err != nil {
			return err
		}
		want, n := neighbours[c.Rank()], g.Neighbors()
		from, to := g.Shift(1, -4)
		return errors.Join(equal(n.From, want), equal(n.To, want), equal([]int{to, from}, want[2:]),
			equal(g.Coords(5), []int{1, 2}), equal([]int{g.Rank(1, -1), g.Rank(2, 0)}, []int{5, no}))
	})
}

// Periodic dimensions of 1 and 2 ranks have the same neighbour on both sides.
func TestAHaloArrivesFromTheOppositeSide(t *testing.T) {
	for _, nodes := range [][]int{nil, {0, 0, 1, 1, 2, 2}} {
		for _, periodic := range [][]bool{nil, {true, true, true}} {
			err := job{Size: 6, Nodes: nodes, Stay: true}.run(func(ctx context.Context, c *tutti.Comm) error {
				g, err := tutti.NewGrid(c, []int{3, 2, 1}, periodic)
				if err != nil {
					return err
				}
				return errors.Join(exchangeHalos(ctx, c, g.Neighbors()), sums(ctx, c, 1, 0))
			})
			if err != nil {
				t.Errorf("nodes %v, periodic %v: %v", nodes, periodic, err)
			}
		}
	}
}

func exchangeHalos(ctx context.Context, c *tutti.Comm, n tutti.Neighbors) (err error) {
	halo := func(round, rank, side int) []int {
		return slices.Repeat([]int{100*round + 10*rank + side}, []int{1, 70_000, 5}[side/2])
	}
	var dst, src [][]int
	for side := range n.From {
		dst, src = append(dst, halo(0, 0, side)), append(src, halo(0, 0, side))
	}
	wildcard, prepared := tutti.Irecv(c, []int{0}, tutti.AnySource, tutti.AnyTag), tutti.PrepareNeighborAlltoall(c, dst, src, n)
	for round := 1; round < 4; round++ {
		for side := range src {
			copy(src[side], halo(round, c.Rank(), side))
		}
		if (round+c.Rank())%2 == 0 {
			err = errors.Join(err, tutti.NeighborAlltoall(ctx, c, dst, src, n))
		} else {
			err = errors.Join(err, prepared.Start(), poll(ctx, prepared))
		}
		for side, from := range n.From {
			if from == tutti.NoRank {
				err = errors.Join(err, equal(dst[side], halo(0, 0, side)))
			} else {
				err = errors.Join(err, equal(dst[side], halo(round, from, side^1)))
			}
		}
	}
	if wildcard.Done() {
		return errors.New("a receive has matched a neighbour's block")
	}
	return err
}

func TestBlocksBetweenTheSameRanksPairOffInOrder(t *testing.T) {
	onLayoutsOf3(t, func(ctx context.Context, c *tutti.Comm) error {
		n := []tutti.Neighbors{{To: []int{1, 0, 1}, From: []int{0}}, {From: []int{0, tutti.NoRank, 0}}, {}}[c.Rank()]
		src, dst := [][][]int{{{1}, {2}, {3, 4}}, nil, nil}[c.Rank()], [][][]int{{{0}}, {{0}, nil, {0, 0}}, nil}[c.Rank()]
		return errors.Join(tutti.NeighborAlltoall(ctx, c, dst, src, n), equal(slices.Concat(dst...), [][]int{{2}, {1, 3, 4}, {}}[c.Rank()]))
	})
}

func TestNeighboursThatDisagreeAreNamed(t *testing.T) {
	one, two := [][]int{{0}}, [][]int{{0, 0}}
	sender, receiver := tutti.Neighbors{To: []int{0}}, tutti.Neighbors{From: []int{1}}
	for phrase, dsts := range map[string][][][]int{
		"block of 8 bytes for one of 16":                                  {two},
		"block of 8 bytes for one of 0":                                   {{nil}},
		"sent in its neighbourhood call 1 what rank 0 received in call 2": {nil, one},
	} {
		tuttitest.Run(t, 2, func(ctx context.Context, c *tutti.Comm) (err error) {
			if c.Rank() == 1 {
				return errors.Join(tutti.NeighborAlltoall(ctx, c, nil, [][]int{{1}}, sender), fails(c.Barrier(ctx), tutti.ErrMismatch, phrase))
			}
			for _, dst := range dsts {
				err = tutti.NeighborAlltoall(ctx, c, dst, nil, tutti.Neighbors{From: receiver.From[:len(dst)]})
			}
			return errors.Join(blames(err, tutti.ErrMismatch, 1), fails(c.Barrier(ctx), tutti.ErrMismatch, phrase))
		})
	}
}

func TestBadGridsAndNeighboursSayWhy(t *testing.T) {
	tuttitest.Run(t, 6, func(ctx context.Context, c *tutti.Comm) (err error) {
		a, b, two := []int{0, 0}, []int{0, 0}, []int{0, 1}
		for phrase, got := range map[string]error{
			"6 ranks do not make a grid of [4 0]": errorOf(tutti.NewGrid(c, []int{4, 0}, nil)),
			"6 ranks do not make a grid of [1 3]": errorOf(tutti.NewGrid(c, []int{1, 3}, nil)),
			"dims[1] is -1":                       errorOf(tutti.NewGrid(c, []int{0, -1}, nil)),
			"len(periodic) is 1":                  errorOf(tutti.NewGrid(c, []int{0, 0}, []bool{true})),
			"the communicator is nil":             errorOf(tutti.NewGrid(nil, []int{0}, nil)),
			"len(dst) is 1":                       tutti.NeighborAlltoall(ctx, c, [][]int{a}, nil, tutti.Neighbors{From: two}),
			"To[0] is -1":                         tutti.PrepareNeighborAlltoall(c, nil, [][]int{a}, tutti.Neighbors{To: []int{-1}}).Start(),
			"dst[0] and dst[1] overlap":           tutti.NeighborAlltoall(ctx, c, [][]int{a, a[1:]}, nil, tutti.Neighbors{From: two}),
			"dst[1] and src[0] overlap":           tutti.NeighborAlltoall(ctx, c, [][]int{a, b}, [][]int{b, b}, tutti.Neighbors{From: two, To: two}),
		} {
			err = errors.Join(err, fails(got, tutti.ErrArgument, phrase))
		}
		return errors.Join(err, tutti.NeighborAlltoall[int](ctx, c, nil, nil, tutti.Neighbors{}))
	})
}
