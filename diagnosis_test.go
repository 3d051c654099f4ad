package tutti_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tutti/tutti"
)

// layoutsOf4 put four ranks on nodes.
var layoutsOf4 = [][]int{nil, {0, 1, 2, 3}, {0, 0, 1, 1}, {0, 1, 1, 1}}

// someCall returns one of many calls, any two of which differ.
func someCall(which int) rankFunc {
	n, root, op := []int{1, 512, 40_000}[which%3], which/3%2*3, []tutti.Op{tutti.Sum, tutti.Max}[which/3%2]
	return func(ctx context.Context, c *tutti.Comm) error {
		one, all := make([]float64, n), make([]float64, n*c.Size())
		switch which / 6 {
		case 0:
			return tutti.Bcast(ctx, c, one, root)
		case 1:
			return tutti.Reduce(ctx, c, one, one, tutti.Sum, root)
		case 2:
			return tutti.Gather(ctx, c, all, one, root)
		case 3:
			return tutti.Scatter(ctx, c, one, all, root)
		case 4:
			return tutti.Allreduce(ctx, c, one, one, op)
		case 5:
			return tutti.Scan(ctx, c, one, one, op)
		case 6:
			if root == 0 {
				return tutti.Allgather(ctx, c, all, one)
			}
			return tutti.Alltoall(ctx, c, all, all)
		}
		return c.Barrier(ctx)
	}
}

const someCalls = 43

// disagree has one rank make another call than the rest, and returns each rank's errors: of that call, and of all.
func disagree(j job, odd, usual, other int, barrier bool) (own, all []error, _ error) {
	own, all = make([]error, j.Size), make([]error, j.Size)
	err := j.run(func(ctx context.Context, c *tutti.Comm) error {
		rank, call := c.Rank(), someCall(usual)
		if rank == odd {
			call = someCall(other)
		}
		err := sums(ctx, c, 1, 0)
		if err == nil {
			err = call(ctx, c)
		}
		if own[rank] = err; err == nil && barrier {
			err = c.Barrier(ctx)
		}
		all[rank] = errors.Join(err, c.Close())
		return nil
	})
	return own, all, err
}

func showsBothCalls(err error) bool {
	return errors.Is(err, tutti.ErrMismatch) && strings.Contains(err.Error(), " on world: rank ")
}

func TestNoMismatchHangsOrIsLost(t *testing.T) {
	var jobs sync.WaitGroup
	slots, r := make(chan bool, 8), rand.New(rand.NewPCG(8, 1))
	for range 240 {
		j, odd, usual, barrier := job{Size: 4, Nodes: layoutsOf4[r.IntN(len(layoutsOf4))]}, r.IntN(4), r.IntN(someCalls), r.IntN(2) == 0
		other, check := (usual+1+r.IntN(someCalls-1))%someCalls, r.IntN(4) == 0
		j.Settings = map[string]string{"TUTTI_CHECK": fmt.Sprint(check)}
		slots <- true
		jobs.Go(func() {
			defer func() { <-slots }()
			own, all, err := disagree(j, odd, usual, other, barrier)
			switch {
			case err != nil:
			case slices.ContainsFunc(all, func(err error) bool { return errors.Is(err, context.DeadlineExceeded) }):
				err = errors.New("it hangs")
			case !slices.ContainsFunc(all, showsBothCalls) && (barrier || check || !slices.ContainsFunc(all, isLost)):
				err = errors.New("no rank reports it")
			case barrier && slices.Contains(all, nil), check && slices.Contains(own, nil):
				err = errors.New("a rank does not hear of it")
			}
			if err != nil {
				t.Errorf("%+v, rank %d makes call %d for %d, barrier %v: %v:\n%v", j, odd, other, usual, barrier, err, errors.Join(all...))
			}
		})
	}
	jobs.Wait()
}

// A rank that waits for one which has only sent, and closed, may hear just that.
func isLost(err error) bool { return errors.Is(err, tutti.ErrLost) }

func TestTwoRootsInTheLastCallAreAnErrorAtClose(t *testing.T) {
	for _, nodes := range [][]int{nil, {0, 1}} {
		var errs [2]error
		var sent sync.WaitGroup
		sent.Add(2)
		err := job{Size: 2, Nodes: nodes}.run(func(ctx context.Context, c *tutti.Comm) error {
			err := tutti.Bcast(ctx, c, make([]byte, 8), c.Rank())
			sent.Done()
			sent.Wait()
			errs[c.Rank()] = c.Close()
			return err
		})
		if err = errors.Join(err, fails(errors.Join(errs[:]...), tutti.ErrMismatch, "call 1 on world", "bcast(root 0, 8 B)", "bcast(root 1, 8 B)")); err != nil {
			t.Errorf("nodes %v: %v", nodes, err)
		}
	}
}

func TestARankFarAheadIsFoundOut(t *testing.T) {
	for _, nodes := range [][]int{nil, {0, 1, 2}} {
		err := job{Size: 3, Nodes: nodes, Stay: true, Settings: map[string]string{"TUTTI_ALGORITHM": "linear"}}.run(func(ctx context.Context, c *tutti.Comm) error {
			var err error
			if c.Rank() == 2 { // it waits for rank 0, which sends only to rank 1
				return fails(tutti.Scatter(ctx, c, []int{0}, nil, 0), tutti.ErrMismatch)
			}
			for i := 0; i < 40 && err == nil; i++ {
				err = tutti.Gather(ctx, c, make([]int, 3), []int{0}, 1)
			}
			if err == nil {
				err = c.Barrier(ctx)
			}
			return fails(err, tutti.ErrMismatch)
		})
		if err != nil {
			t.Errorf("nodes %v: %v", nodes, err)
		}
	}
}

func TestCallBeyondAFirstBarrierIsNotTakenForThatBarrier(t *testing.T) {
	var sent sync.WaitGroup
	sent.Add(1)
	err := job{Size: 2, Nodes: []int{0, 1}}.run(func(ctx context.Context, world *tutti.Comm) error {
		c, err := world.Dup(ctx)
		if err = errors.Join(err, c.Barrier(ctx)); world.Rank() == 0 {
			defer sent.Done()
			return errors.Join(err, tutti.Bcast(ctx, c, []int{1}, 0), c.Close())
		}
		sent.Wait()
		return errors.Join(err, fails(c.Close(), tutti.ErrMismatch, "call 2 on", "rank 1 closed instead, rank 0 went on to bcast"))
	})
	if err != nil {
		t.Error(err)
	}
}

func TestAMismatchThatOnlyCloseFindsIsLogged(t *testing.T) {
	log := new(strings.Builder)
	var sent sync.WaitGroup
	var closing sync.Mutex // and so logging
	sent.Add(2)
	err := job{Size: 2, Log: log}.run(func(ctx context.Context, c *tutti.Comm) error {
		err := tutti.Bcast(ctx, c, []int{1}, c.Rank())
		sent.Done()
		sent.Wait()
		closing.Lock()
		defer closing.Unlock()
		defer c.Close()
		return err
	})
	if err != nil || !strings.Contains(log.String(), "close: call 1 on world: rank ") {
		t.Errorf("got %v, and the log %q", err, log.String())
	}
}
