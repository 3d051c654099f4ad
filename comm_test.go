package tutti_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/kernel/element"
	"github.com/tutti/tutti/tuttitest"
)

func TestAProgramStartedAloneIsAJobOfOne(t *testing.T) {
	world, err := tutti.Init(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(equal([]int{world.Rank(), world.Size()}, []int{0, 1}), sums(t.Context(), world, 3, 0), world.Close()); err != nil {
		t.Fatal(err)
	}
}

func TestNobodyLeavesABarrierEarly(t *testing.T) {
	for _, size := range []int{2, 7, 70} {
		var entered atomic.Int64
		tuttitest.Run(t, size, func(ctx context.Context, c *tutti.Comm) error {
			for round := 1; round <= 20; round++ {
				if c.Rank() == 13*round%size {
					time.Sleep(time.Millisecond)
				}
				entered.Add(1)
				if err := c.Barrier(ctx); err != nil {
					return err
				}
				if n := int(entered.Load()); n < round*size {
					return fmt.Errorf("left barrier %d after %d entries", round, n)
				}
			}
			return nil
		})
	}
}

func TestSplitOrdersByKeyAndThenByRank(t *testing.T) {
	colors, keys := []int{5, 0, 5, -1, 5, 0, 9}, []int{2, 0, -7, 0, 2, 0, 0}
	want := map[int][]int{5: {2, 0, 4}, 0: {1, 5}, 9: {6}}
	onBoth(t, len(colors), func(ctx context.Context, world *tutti.Comm) error {
		color := colors[world.Rank()]
		sub, err := world.Split(ctx, color, keys[world.Rank()])
		if err != nil || color < 0 {
			return errors.Join(err, equal([]*tutti.Comm{sub}, []*tutti.Comm{nil}))
		}
		defer sub.Close()
		members := make([]int, sub.Size())
		// The halves reduce at once, and outlive the world.
		return errors.Join(world.Close(), tutti.Allgather(ctx, sub, members, []int{world.Rank()}), equal(members, want[color]), sums(ctx, sub, 50_000, color))
	})
}

func dups(ctx context.Context, c *tutti.Comm, n int) (all []*tutti.Comm, err error) {
	for range n {
		dup, err := c.Dup(ctx)
		if err != nil {
			return all, err
		}
		all = append(all, dup)
	}
	return all, nil
}

func closeAll(all []*tutti.Comm) (err error) {
	for _, c := range all {
		err = errors.Join(err, c.Close())
	}
	return err
}

func TestTwoThousandLiveDuplicates(t *testing.T) {
	onBoth(t, 2, func(ctx context.Context, world *tutti.Comm) error {
		all, err := dups(ctx, world, 2000)
		for i := 0; i < len(all) && err == nil; i++ {
			buf := slices.Repeat([]int{i * (1 - world.Rank())}, 100)
			err = errors.Join(tutti.Bcast(ctx, all[i], buf, 0), equal(buf, slices.Repeat([]int{i}, 100)))
		}
		for i := 0; i < len(all) && err == nil; i++ {
			err = sums(ctx, all[i], 2000, i)
		}
		return errors.Join(err, closeAll(all))
	})
}

func TestClosedCommunicatorsGiveTheirMemoryBack(t *testing.T) {
	tuttitest.Run(t, 2, func(ctx context.Context, world *tutti.Comm) error {
		// The pool holds a few hundred boards of this size.
		for i := range 10_000 {
			c, err := world.Dup(ctx)
			if err != nil {
				return err
			}
			buf := slices.Repeat([]int{i * (1 - world.Rank())}, 20)
			if err := errors.Join(tutti.Bcast(ctx, c, buf, 0), c.Close(), equal(buf[19:], []int{i})); err != nil {
				return err
			}
		}
		return nil
	})
}

func TestRunningOutOfCommunicatorsIsAnErrorThatLeavesAllElseWorking(t *testing.T) {
	onBoth(t, 2, func(ctx context.Context, world *tutti.Comm) error {
		all, full := dups(ctx, world, 1e6)
		peer, got := 1-world.Rank(), make([]int, 50_000)
		err := errors.Join(
			fails(full, tutti.ErrNoMemory, "TUTTI_SHM_PER_RANK"),
			errorOf(tutti.SendRecv(ctx, world, got, slices.Repeat([]int{world.Rank() + 1}, len(got)), peer, peer, 0)),
			equal(got, slices.Repeat([]int{peer + 1}, len(got))),
			sums(ctx, all[len(all)-1], 100_000, 0),
			closeAll(all), world.Barrier(ctx))
		all, again := dups(ctx, world, 10)
		return errors.Join(err, again, closeAll(all))
	})
}

// Rank 0 has all its calls waiting at once, while rank 1 makes them one by one, last first.
func TestCommunicatorsRunAtOnce(t *testing.T) {
	onBoth(t, 2, func(ctx context.Context, world *tutti.Comm) error {
		all, err := dups(ctx, world, 12)
		errs := make([]error, len(all))
		var calls sync.WaitGroup
		for i, c := range slices.Backward(all) {
			calls.Go(func() {
				peer := 1 - c.Rank()
				errs[i] = errors.Join(sums(ctx, c, 100_000, i), errorOf(tutti.SendRecv(ctx, c, make([]int, 50_000), make([]int, 50_000), peer, peer, 0)))
			})
			if world.Rank() == 1 {
				calls.Wait()
			}
		}
		calls.Wait()
		return errors.Join(err, errors.Join(errs...), closeAll(all))
	})
}

func TestCloseDeliversWhatWasSent(t *testing.T) {
	closed := make(chan struct{})
	err := job{Size: 2, Mapped: true}.run(func(ctx context.Context, c *tutti.Comm) error {
		want := slices.Repeat([]int{7}, 1000)
		if c.Rank() == 0 {
			defer close(closed)
			return errors.Join(tutti.Bcast(ctx, c, want, 0), tutti.Send(ctx, c, want, 1, 0), c.Close())
		}
		<-closed
		a, b := make([]int, 1000), make([]int, 1000)
		return errors.Join(tutti.Bcast(ctx, c, a, 0), errorOf(tutti.Recv(ctx, c, b, 0, 0)), equal(a, want), equal(b, want))
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	const rounds = 50
	for _, n := range []int{1, 300, 40_000} {
		err := job{Size: 3, Mapped: true}.run(func(ctx context.Context, c *tutti.Comm) (err error) {
			counts := []int{n, n, n}
			one, other, all, more := make([]float32, n), make([]float32, n), make([]float32, 3*n), make([]float32, 3*n)
			round := func() {
				for _, e := range [...]error{
					c.Barrier(ctx), tutti.Bcast(ctx, c, one, 1),
					tutti.Reduce(ctx, c, one, other, tutti.Sum, 2), tutti.Allreduce(ctx, c, one, other, tutti.Sum),
					tutti.ReduceScatter(ctx, c, one, all, tutti.Sum), tutti.Exscan(ctx, c, one, other, tutti.Sum),
					tutti.Gatherv(ctx, c, all, one, counts, 0), tutti.Scatter(ctx, c, one, all, 0),
					tutti.Allgather(ctx, c, all, one), tutti.Alltoallv(ctx, c, all, more, counts, counts),
					errorOf(tutti.SendRecv(ctx, c, one[:min(n, 300)], other[:min(n, 300)], (c.Rank()+2)%3, (c.Rank()+1)%3, 0)),
					tutti.Bcast(ctx, c, element.Bytes(one), 0),
				} {
					if e != nil {
						err = e
					}
				}
			}
			if c.Rank() != 0 {
				for range rounds + 1 {
					round()
				}
			} else if allocs := testing.AllocsPerRun(rounds, round); allocs > 0 {
				return fmt.Errorf("%v allocations in a round of calls with %d elements", allocs, n)
			}
			return err
		})
		if err != nil {
			t.Error(err)
		}
	}
}
