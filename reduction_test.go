package tutti_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/tuttitest"
)

// counts reach the inline, the staged and the sliced path, with and without a vector's tail.
var counts = []int{1, 8, 33, 20_001}

// reduces checks that an allreduce in which rank r gives values[r] in every element gives want.
func reduces[T comparable](t *testing.T, op tutti.Op, want T, values ...T) {
	t.Helper()
	tuttitest.Run(t, len(values), func(ctx context.Context, c *tutti.Comm) error {
		for _, n := range counts {
			buf := slices.Repeat(values[c.Rank():][:1], n)
			if err := tutti.Allreduce(ctx, c, buf, buf, op); err != nil {
				return err
			}
			if err := equal(buf, slices.Repeat([]T{want}, n)); err != nil {
				return fmt.Errorf("%v of %T %v: %w", op, want, values, err)
			}
		}
		return nil
	})
}

func comparesUnsigned[T uint8 | uint16 | uint32 | uint64 | uint | uintptr](t *testing.T) {
	t.Helper()
	reduces(t, tutti.Min, 0, 0, ^T(0))
	reduces(t, tutti.Max, ^T(0), 0, ^T(0))
}

func TestUnsignedIntegersCompareAsUnsigned(t *testing.T) {
	comparesUnsigned[uint8](t)
	comparesUnsigned[uint16](t)
	comparesUnsigned[uint32](t)
	comparesUnsigned[uint64](t)
	comparesUnsigned[uint](t)
	comparesUnsigned[uintptr](t)
}

func TestIntegerSumsWrap(t *testing.T) { reduces[int16](t, tutti.Sum, -5536, 30000, 30000) }

func TestEachOperationDoesWhatItsNameSays(t *testing.T) {
	reduces(t, tutti.Sum, 14, 12, 5, -3)
	reduces(t, tutti.Prod, complex64(-5+10i), 1+2i, 3+4i)
	reduces(t, tutti.Min, int8(-3), 12, 5, -3)
	reduces(t, tutti.Max, int64(12), 12, 5, -3)
	reduces(t, tutti.LogicalAnd, 1, 2, 4)
	reduces(t, tutti.LogicalOr, true, false, true)
	reduces(t, tutti.LogicalXor, 0, 2, 4)
	reduces(t, tutti.BitAnd, 0b0100, 0b0110, 0b1100)
	reduces(t, tutti.BitOr, 0b1110, 0b0110, 0b1100)
	reduces(t, tutti.BitXor, 0b1010, 0b0110, 0b1100)
	type loc = tutti.Loc[int16]
	reduces(t, tutti.MinLoc, loc{-1, 4}, loc{3, 0}, loc{-1, 9}, loc{-1, 4})
	reduces(t, tutti.MaxLoc, loc{3, 0}, loc{3, 0}, loc{-1, 9}, loc{3, 4})
}

func TestDefinedTypesReduceAsWhatTheyAreDefinedFrom(t *testing.T) {
	type celsius float64
	type half tutti.Float16
	reduces[celsius](t, tutti.Sum, 3.75, 1.5, 2.25)
	reduces(t, tutti.Sum, half(tutti.NewFloat16(3.75)), half(tutti.NewFloat16(1.5)), half(tutti.NewFloat16(2.25)))
	reduces(t, tutti.Prod, tutti.NewBFloat16(-6), tutti.NewBFloat16(-1.5), tutti.NewBFloat16(4))
}

// Rounding makes these sums depend on the order of operands.
func TestSameBitsOnEveryRankWhateverTheBuffers(t *testing.T) {
	for _, size := range []int{4, 19} {
		onBoth(t, size, func(ctx context.Context, c *tutti.Comm) error {
			for _, n := range counts {
				r := rand.New(rand.NewPCG(1, uint64(c.Rank())))
				src := make([]float64, n)
				for i := range src {
					src[i] = math.Ldexp(r.NormFloat64(), r.IntN(60))
				}
				src[0] = []float64{1e16, 1, -1e16, 1}[c.Rank()%4]

				plain, first := make([]float64, n), make([]float64, n)
				shared, err := tutti.Alloc[float64](c, n+3)
				if err != nil {
					return err
				}
				copy(shared[3:], src)
				err = errors.Join(tutti.Allreduce(ctx, c, plain, src, tutti.Sum), tutti.Allreduce(ctx, c, shared[3:], shared[3:], tutti.Sum))
				copy(first, plain)
				err = errors.Join(err, tutti.Bcast(ctx, c, first, 0), equal(plain, first), equal(shared[3:], first), tutti.Free(c, shared))
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
}

func TestNilBuffersAreEmpty(t *testing.T) {
	for _, size := range []int{1, 3} {
		tuttitest.Run(t, size, func(ctx context.Context, c *tutti.Comm) error {
			for _, kind := range kinds {
				zeros := make([]int, size)
				a := algebra[int]{op: tutti.Sum}
				if err := a.call(ctx, c, step{Kind: kind}, nil, nil, plan[int]{srcCounts: zeros, dstCounts: zeros}); err != nil {
					return err
				}
			}
			return nil
		})
	}
}

func TestBuiltInOperationsWorkOnArraysElementByElement(t *testing.T) {
	onLayoutsOf3(t, func(ctx context.Context, c *tutti.Comm) error {
		r := float64(c.Rank())
		force, err := tutti.AllreduceValue(ctx, c, [3]float64{1, r, -r}, tutti.Sum)
		box, boxErr := tutti.AllreduceValue(ctx, c, [2][2]int8{{int8(r), 1}, {-int8(r), 2}}, tutti.Max)
		least, leastErr := tutti.AllreduceValue(ctx, c, [2]tutti.Loc[float64]{{Value: r, Index: c.Rank()}, {Value: -r, Index: c.Rank()}}, tutti.MinLoc)
		err = errors.Join(err, boxErr, leastErr, equal(force[:], []float64{3, 3, -3}), equal(box[:], [][2]int8{{2, 1}, {0, 2}}),
			equal(least[:], []tutti.Loc[float64]{{}, {Value: -2, Index: 2}}),
			fails(errorOf(tutti.AllreduceValue(ctx, c, force, tutti.BitOr)), tutti.ErrArgument, "type [3]float64 has no"))

		const n = 20_001
		src, share, want := make([][3]float64, 3*n), make([][3]float64, n), make([][3]float64, n)
		for i := range src {
			src[i] = [3]float64{float64(i), r, 1}
		}
		for i := range want {
			want[i] = [3]float64{float64(3 * (c.Rank()*n + i)), 3, 3}
		}
		return errors.Join(err, tutti.ReduceScatter(ctx, c, share, src, tutti.Sum), equal(share, want))
	})
}
