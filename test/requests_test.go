package test

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/tutti/tutti"
)

// finish waits for requests. A rank that polls has only Done to advance them, and to find a failure.
func finish(ctx context.Context, polls bool, requests ...*tutti.Request) error {
	for polls && slices.ContainsFunc(requests, func(r *tutti.Request) bool { return !r.Done() }) {
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return tutti.WaitAll(ctx, requests...)
}

// overlappedShift is shift by non-blocking messages, with collectives in the background.
func overlappedShift(n int, polls bool) rankFunc {
	return func(ctx context.Context, c *tutti.Comm) error {
		to, from, got := (c.Rank()+1)%c.Size(), (c.Rank()+c.Size()-1)%c.Size(), make([]int, n)
		err := finish(ctx, polls, tutti.Irecv(c, got, from, 1), c.Go(collectives(n)), tutti.Isend(c, fill(make([]int, n), c.Rank()), to, 1))
		if err != nil {
			return err
		}
		return verify("irecv", got, func(i int) int { return input(from, i) })
	}
}

// probedShift is shift for ranks that learn the length from a probe.
func probedShift(n int, polls bool) rankFunc {
	return func(ctx context.Context, c *tutti.Comm) (err error) {
		to, from := (c.Rank()+1)%c.Size(), (c.Rank()+c.Size()-1)%c.Size()
		send := tutti.Isend(c, fill(make([]int, n+c.Rank()), c.Rank()), to, 2)
		var status tutti.Status
		if !polls {
			status, err = tutti.Probe[int](ctx, c, from, 2)
		}
		for found := !polls; !found && err == nil; err = cmp.Or(err, ctx.Err()) {
			status, found, err = tutti.Iprobe[int](c, from, 2)
		}
		if err != nil {
			return err
		}
		got := make([]int, status.Count)
		if err := finish(ctx, polls, tutti.Irecv(c, got, from, 2), send); err != nil {
			return err
		}
		return cmp.Or(verify("probe", []int{len(got)}, func(int) int { return n + from }),
			verify("probed irecv", got, func(i int) int { return input(from, i) }))
	}
}

// halos exchanges n elements with the neighbours on a torus, twice with one request.
func halos(n int, polls bool) rankFunc {
	return func(ctx context.Context, c *tutti.Comm) error {
		grid, err := tutti.NewGrid(c, []int{0, 0}, []bool{true, true})
		if err != nil {
			return err
		}
		around, dst, src := grid.Neighbors(), make([][]int, 4), make([][]int, 4)
		for side := range 4 {
			dst[side], src[side] = make([]int, n), fill(make([]int, n), 4*c.Rank()+side)
		}
		exchange := tutti.PrepareNeighborAlltoall(c, dst, src, around)
		for range 2 {
			if err := exchange.Start(); err != nil {
				return err
			}
			err = finish(ctx, polls, exchange)
			for side, got := range dst {
				err = cmp.Or(err, verify("halo", got, func(i int) int { return input(4*around.From[side]+side^1, i) }))
				clear(got)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

// Without a turn from Done, the work would get one only from Go's preemption, after some 10 ms and a million polls.
func TestPollingAdvancesRequestsWithoutASpareCPU(t *testing.T) {
	job{size: 1, env: []string{"GOMAXPROCS=1"}, main: func(ctx context.Context, c *tutti.Comm) error {
		r, polls := c.Go(collectives(1)), 0
		for ; !r.Done(); polls++ {
			if polls > 100 {
				return errors.New("the request does not advance")
			}
		}
		return r.Wait(ctx)
	}}.run(t)
}

func TestPolledRequestsOutlastALatePeer(t *testing.T) {
	job{size: 2, env: []string{"GOMAXPROCS=1"}, main: func(ctx context.Context, c *tutti.Comm) error {
		if runtime.GOMAXPROCS(0) != 1 {
			return errors.New("the rank has a spare CPU")
		}
		late := func(context.Context, *tutti.Comm) error {
			time.Sleep(time.Duration(c.Rank()) * 10 * time.Millisecond)
			return nil
		}
		return inTurn(late, overlappedShift(large, true), late, overlappedShift(large, false),
			late, probedShift(large, true), late, halos(large, true))(ctx, c)
	}}.run(t)
}
