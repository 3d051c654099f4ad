package tutti_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/tuttitest"
)

// poll finishes a request by Done alone.
func poll(ctx context.Context, r *tutti.Request) error {
	for !r.Done() {
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return r.Wait(ctx)
}

func iprobeUntilFound[T any](ctx context.Context, c *tutti.Comm, from, tag int) (tutti.Status, error) {
	for {
		if status, found, err := tutti.Iprobe[T](c, from, tag); found || err != nil || ctx.Err() != nil {
			return status, errors.Join(err, ctx.Err())
		}
	}
}

func is(got, want tutti.Status) error { return equal([]tutti.Status{got}, []tutti.Status{want}) }

// Every rank starts a short and a long message to each rank, itself included, before it waits for any.
func TestNonBlockingMessagesMatchInTheOrderOfStarting(t *testing.T) {
	onLayoutsOf3(t, func(ctx context.Context, c *tutti.Comm) (err error) {
		lengths := []int{400_000, 2}
		var sends, receives []*tutti.Request
		var out, in [][]int
		for peer := range c.Size() {
			for _, n := range lengths {
				out, in = append(out, make([]int, n)), append(in, make([]int, lengths[0]))
				receives = append(receives, tutti.Irecv(c, in[len(in)-1], peer, tutti.AnyTag))
			}
		}
		for round := range 3 {
			for i, block := range out {
				copy(block, slices.Repeat([]int{100*round + 10*c.Rank() + i/2}, len(block)))
				if round == 0 {
					sends = append(sends, tutti.Isend(c, block, i/2, 5+i%2))
				} else {
					err = errors.Join(err, receives[i].Start(), sends[i].Start())
				}
			}
			for i, r := range slices.Backward(receives) {
				n := lengths[i%2]
				err = errors.Join(err, []func(context.Context) error{r.Wait, func(ctx context.Context) error { return poll(ctx, r) }}[round%2](ctx),
					is(r.Status(), tutti.Status{Source: i / 2, Tag: 5 + i%2, Count: n}),
					equal(in[i][:n], slices.Repeat([]int{100*round + 10*(i/2) + c.Rank()}, n)))
			}
			err = errors.Join(err, tutti.WaitAll(ctx, sends...))
		}
		return err
	})
}

func TestALongIsendAdvancesInsideOtherCalls(t *testing.T) {
	onLayoutsOf3(t, func(ctx context.Context, c *tutti.Comm) error {
		want := slices.Repeat([]int{3}, 1<<20)
		if c.Rank() == 0 {
			first, second := tutti.Isend(c, want, 1, 0), tutti.Isend(c, want, 2, 0)
			return errors.Join(c.Barrier(ctx), tutti.WaitAll(ctx, first, second))
		}
		got := make([]int, len(want))
		return errors.Join(errorOf(tutti.Recv(ctx, c, got, 0, 0)), c.Barrier(ctx), equal(got, want))
	})
}

func TestAProbeDescribesAMessageAndLeavesIt(t *testing.T) {
	onLayoutsOf3(t, func(ctx context.Context, c *tutti.Comm) error {
		lengths := []int{0, 7, 300_000}
		_, found, err := tutti.Iprobe[int32](c, tutti.AnySource, tutti.AnyTag)
		if err = errors.Join(err, equal([]bool{found}, []bool{false}), c.Barrier(ctx)); c.Rank() != 1 {
			for tag, n := range lengths {
				err = errors.Join(err, tutti.Send(ctx, c, slices.Repeat([]int32{int32(c.Rank())}, n), 1, tag))
			}
			return err
		}
		for next := [3]int{}; next[0]+next[2] < 2*len(lengths) && err == nil; {
			first, firstErr := tutti.Probe[int32](ctx, c, tutti.AnySource, tutti.AnyTag)
			if firstErr != nil {
				return firstErr
			}
			again, againErr := iprobeUntilFound[int32](ctx, c, first.Source, tutti.AnyTag)
			got, tag := make([]int32, first.Count), next[first.Source]
			err = errors.Join(againErr, is(first, tutti.Status{Source: first.Source, Tag: tag, Count: lengths[tag]}), is(again, first),
				errorOf(tutti.Recv(ctx, c, got, first.Source, first.Tag)), equal(got, slices.Repeat([]int32{int32(first.Source)}, len(got))))
			next[first.Source]++
		}
		return err
	})
}

func TestAnIrecvOrProbeThatTimesOutIsTakenBack(t *testing.T) {
	onLayoutsOf3(t, func(ctx context.Context, c *tutti.Comm) error {
		if c.Rank() != 1 {
			return errors.Join(c.Barrier(ctx), tutti.Send(ctx, c, []int{9}, 1, c.Rank()))
		}
		short, cancel := context.WithTimeout(ctx, time.Millisecond)
		defer cancel()
		first, second := []int{0}, []int{0}
		r := tutti.Irecv(c, first, tutti.AnySource, tutti.AnyTag)
		return errors.Join(fails(r.Wait(short), context.DeadlineExceeded, "irecv", "from any rank"), equal([]int{r.Status().Source}, []int{tutti.AnySource}),
			fails(errorOf(tutti.Probe[int](short, c, 2, 2)), context.DeadlineExceeded, "probe", "from rank 2"), c.Barrier(ctx),
			errorOf(tutti.Recv(ctx, c, second, 0, 0)), equal(first, []int{0}),
			r.Start(), r.Wait(ctx), is(r.Status(), tutti.Status{Source: 2, Tag: 2, Count: 1}), equal(first, []int{9}))
	})
}

func TestAReceiveWhoseSenderStopsHalfwayBreaksTheCommunicator(t *testing.T) {
	t.Parallel()
	started, over := make(chan bool), make(chan bool)
	tuttitest.Run(t, 2, func(ctx context.Context, c *tutti.Comm) error {
		long := make([]byte, 8<<20)
		if c.Rank() == 0 {
			r := tutti.Isend(c, long, 1, 0)
			close(started)
			<-over
			return blames(r.Wait(ctx), tutti.ErrBroken, 1)
		}
		defer close(over)
		<-started
		ended, cancel := context.WithCancel(ctx)
		cancel()
		return errors.Join(fails(errorOf(tutti.Recv(ended, c, long, 0, 0)), context.Canceled, "only a part"), fails(c.Barrier(ctx), context.Canceled))
	})
}

func TestPollingForARankThatClosedIsAnError(t *testing.T) {
	for name, wait := range map[string]rankFunc{
		"irecv": func(ctx context.Context, c *tutti.Comm) error { return poll(ctx, tutti.Irecv[int](c, nil, 1, 0)) },
		"irecv any": func(ctx context.Context, c *tutti.Comm) error {
			return poll(ctx, tutti.Irecv[int](c, nil, tutti.AnySource, 0))
		},
		"isend": func(ctx context.Context, c *tutti.Comm) error {
			return poll(ctx, tutti.Isend(c, make([]byte, 80<<20), 1, 0))
		},
		"probe":  func(ctx context.Context, c *tutti.Comm) error { return errorOf(tutti.Probe[int](ctx, c, 1, 0)) },
		"iprobe": func(ctx context.Context, c *tutti.Comm) error { return errorOf(iprobeUntilFound[int](ctx, c, 1, 0)) },
		"neighbours": func(ctx context.Context, c *tutti.Comm) error {
			r := tutti.PrepareNeighborAlltoall(c, [][]int{{0}}, nil, tutti.Neighbors{From: []int{1}})
			return errors.Join(r.Start(), poll(ctx, r))
		},
	} {
		for _, nodes := range [][]int{nil, {0, 1}} {
			err := job{Size: 2, Nodes: nodes}.run(func(ctx context.Context, world *tutti.Comm) error {
				c, err := world.Dup(ctx)
				if err == nil && c.Rank() == 0 {
					err = blames(wait(ctx, c), tutti.ErrLost, 1)
				}
				return errors.Join(err, c.Close(), world.Barrier(ctx))
			})
			if err != nil {
				t.Errorf("%s on nodes %v: %v", name, nodes, err)
			}
		}
	}
}

func TestCloseDropsAnIrecvButNotAnIsend(t *testing.T) {
	closed := make(chan bool)
	tuttitest.Run(t, 2, func(ctx context.Context, c *tutti.Comm) error {
		if c.Rank() == 1 {
			r := tutti.Irecv[int](c, nil, 0, 9)
			defer func() { closed <- true; <-closed }()
			return errors.Join(c.Close(), fails(r.Wait(ctx), tutti.ErrClosed))
		}
		<-closed
		defer close(closed)
		short, long := tutti.Isend(c, []int{1}, 0, 0), tutti.Isend(c, make([]byte, 8<<20), 1, 0)
		return errors.Join(fails(c.Close(), tutti.ErrBroken, "wait for them first"), short.Wait(ctx), fails(long.Wait(ctx), tutti.ErrClosed))
	})
}

func TestMisusedMessageRequestsSayWhy(t *testing.T) {
	tuttitest.Run(t, 1, func(ctx context.Context, c *tutti.Comm) error {
		short, wrong := tutti.Irecv(c, make([]int, 1), 0, 0), tutti.Isend(c, []int{1}, 1, 0)
		if short.Done() {
			return errors.New("a receive is done before its send")
		}
		return errors.Join(
			fails(short.Start(), tutti.ErrArgument, "irecv", "still running"),
			fails(wrong.Wait(ctx), tutti.ErrArgument, "isend: the destination is 1"), fails(wrong.Start(), tutti.ErrArgument, "the destination is 1"),
			fails(tutti.Irecv(c, []string{""}, 0, 0).Wait(ctx), tutti.ErrArgument, "holds a pointer"),
			fails(tutti.Irecv[int](nil, nil, 0, 0).Wait(ctx), tutti.ErrArgument, "is nil"),
			fails(errorOf(tutti.Probe[int](ctx, c, 0, -1)), tutti.ErrArgument, "the tag is -1"),
			fails(c.Go(func(ctx context.Context, c *tutti.Comm) error { return tutti.Isend[int](c, nil, 0, 0).Wait(ctx) }).Wait(ctx),
				tutti.ErrArgument, "requests of their own"),
			fails(tutti.WaitAll(ctx, tutti.Isend(c, []int{1, 2, 3}, 0, 0), short), tutti.ErrArgument, "has 3 elements, but len(dst) is 1"),
			is(short.Status(), tutti.Status{Count: 3}),
			fails(errorOf(tutti.Probe[[2]int](ctx, c, 0, 0)), tutti.ErrMismatch, "no whole number"),
			errorOf(tutti.Recv(ctx, c, make([]int, 3), 0, 0)),
			fails(tutti.Irecv[int](c, nil, 0, 0).Wait(ctx), tutti.ErrMismatch, "from itself"))
	})
}

func TestMessagesWithNoRankMoveNothing(t *testing.T) {
	tuttitest.Run(t, 2, func(ctx context.Context, c *tutti.Comm) error {
		none, got := tutti.Status{Source: tutti.NoRank, Tag: tutti.AnyTag}, []int{-1}
		r := tutti.Irecv(c, got, tutti.NoRank, 0)
		probed, err := tutti.Probe[int](ctx, c, tutti.NoRank, 0)
		err = errors.Join(err, is(probed, none), r.Wait(ctx), is(r.Status(), none), tutti.Send(ctx, c, got, tutti.NoRank, 0))
		from, to := []int{tutti.NoRank, 0}[c.Rank()], []int{1, tutti.NoRank}[c.Rank()]
		status, shiftErr := tutti.SendRecv(ctx, c, got, []int{7}, from, to, 4)
		return errors.Join(err, shiftErr, is(status, []tutti.Status{none, {Tag: 4, Count: 1}}[c.Rank()]), equal(got, []int{[]int{-1, 7}[c.Rank()]}))
	})
}

func TestRestartedMessagesAllocateNothing(t *testing.T) {
	tuttitest.Run(t, 1, func(ctx context.Context, c *tutti.Comm) error {
		dst, src, self := [][]byte{make([]byte, 1<<20)}, [][]byte{make([]byte, 1<<20)}, tutti.Neighbors{From: []int{0}, To: []int{0}}
		receive, send, halo := tutti.Irecv(c, dst[0], 0, 0), tutti.Isend(c, src[0], 0, 0), tutti.PrepareNeighborAlltoall(c, dst, src, self)
		err := tutti.WaitAll(ctx, receive, send)
		n := testing.AllocsPerRun(50, func() {
			_, _, probeErr := tutti.Iprobe[byte](c, 0, 0)
			err = errors.Join(err, probeErr, receive.Start(), send.Start(), tutti.WaitAll(ctx, receive, send),
				halo.Start(), halo.Wait(ctx), tutti.NeighborAlltoall(ctx, c, dst, src, self))
		})
		if n > 0 {
			return fmt.Errorf("%v allocations", n)
		}
		return err
	})
}
