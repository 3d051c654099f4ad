package sm

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"unsafe"

	"github.com/tutti/tutti/internal/board"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/node"
	"github.com/tutti/tutti/internal/wait"
	"github.com/tutti/tutti/mpool"
)

// A rendezvous is where the ranks of a module wait for each other. A joiner for each follows it.
type rendezvous struct {
	// Rank 0 writes these before it is ready.
	group mpool.Offset[node.GroupState]
	board board.Board
	bell  wait.Bell
}

// A joiner is written by its rank.
type joiner struct {
	state          atomic.Uint32 // its store publishes the rest
	process, rules uint64
}

// thisProcess is the same in all ranks that are goroutines of one. A process id would not do, for namespaces.
var thisProcess = rand.Uint64()

// A joiner's states, after 0.
const (
	entering = iota + 1
	ready
	failed
)

// Its name has the number of ranks, so that a segment for another number is refused.
func rendezvousPool(ranks int) mpool.PoolConfig {
	return mpool.PoolConfig{Name: fmt.Sprint("sm of ", ranks), Head: int(unsafe.Sizeof(rendezvous{})) + ranks*int(unsafe.Sizeof(joiner{}))}
}

func findRendezvous(segment *mpool.Segment, size int) (*rendezvous, []joiner, error) {
	pool, err := segment.Pool(rendezvousPool(size).Name)
	if errors.Is(err, fault.ErrArgument) {
		err = fault.Argument("the segment lacks the pools that sm.Pools(%d) returns; those for another size do not serve", size)
	}
	if err != nil {
		return nil, nil, err
	}
	head := mpool.Head[rendezvous](pool)
	return head.In(segment), mpool.After[joiner](head, 1).Slice(segment, size), nil
}

// giveUp spares the others their wait for a rank that will not enter.
func giveUp(segment *mpool.Segment, rank, size int) {
	if _, all, err := findRendezvous(segment, size); err == nil {
		all[rank].state.CompareAndSwap(0, failed)
	}
}

// enter returns this rank's side of the node's one group, when all have entered.
func enter(ctx context.Context, cfg node.Config, rules uint64) (_ *node.Group, space *board.Space, b board.Board, err error) {
	size := len(cfg.Ranks)
	e, all, err := findRendezvous(cfg.Segment, size)
	if err != nil {
		return nil, nil, b, err
	}
	if !all[cfg.Rank].state.CompareAndSwap(0, entering) {
		return nil, nil, b, fault.Argument("the segment has had a rank %d already; give each rank its own number, and each group its own segment", cfg.Rank)
	}
	all[cfg.Rank].process, all[cfg.Rank].rules = thisProcess, rules
	set := func(state uint32) {
		all[cfg.Rank].state.Store(state)
		e.bell.Ring()
	}

	n, err := node.Enter(cfg)
	if err == nil {
		space, err = board.Open(n, boardConfig)
	}
	if err == nil && cfg.Rank == 0 {
		if e.group, err = n.Allocate(size); err == nil {
			e.board, err = space.Allocate(size)
		}
	}
	if err == nil {
		set(ready)
		err = awaitAll(ctx, all, &e.bell)
	}
	if err != nil {
		if set(failed); n != nil {
			n.Leave() // for a rank that has seen this one ready
		}
		return nil, nil, b, err
	}
	if n.Goroutines, err = compare(all); err != nil { // as all ranks find
		return nil, nil, b, err
	}
	n.Settle()
	return n.Join(e.group, cfg.Ranks, cfg.Rank), space, e.board, nil
}

func awaitAll(ctx context.Context, all []joiner, bell *wait.Bell) error {
	ctx, cancel := context.WithTimeout(ctx, config.UsualStart)
	defer cancel()
	missing, policy := 0, wait.Policy{}
	err := policy.Until(ctx, bell, func() bool {
		for missing < len(all) && all[missing].state.Load() == ready {
			missing++
		}
		return missing == len(all)
	}, func() error {
		for rank := range all {
			if all[rank].state.Load() == failed {
				return fault.New(fault.ErrLost, "rank %d has failed", rank)
			}
		}
		return nil
	}, func() int { return missing })
	if err != nil {
		return fmt.Errorf("not all %d ranks have called New: %w", len(all), err)
	}
	return nil
}

// compare reports whether all ranks are in one process.
func compare(all []joiner) (goroutines bool, err error) {
	processes := map[uint64]bool{}
	for rank := range all {
		if processes[all[rank].process] = true; all[rank].rules != all[0].rules {
			return false, fault.New(fault.ErrMismatch, "ranks 0 and %d have different Rules; they must be the same on all", rank)
		}
	}
	if len(processes) > 1 && len(processes) < len(all) {
		return false, fault.Argument("some ranks share a process; give each its own, or all the same")
	}
	return len(processes) < len(all), nil
}
