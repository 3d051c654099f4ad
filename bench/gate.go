package bench

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/engine"
)

// A gate lines the ranks up before a timed call. It is one shared counter, and never sleeps: a collective in its place
// would warm the very paths under test, and a wake-up would be counted as part of the call.
type gate struct {
	comm     *engine.Comm
	owner    *tutti.Comm    // a copy of comm, whose Close releases the counter
	arrivals *atomic.Uint64 // every rank adds to it
	opensAt  uint64
	ranks    uint64
	spins    int // before yielding
}

const (
	spinsBeforeYield = 20000
	yieldsPerCheck   = 1024
)

func newGate(ctx context.Context, world *tutti.Comm) (*gate, error) {
	comm := engine.Of(world)
	owner, err := world.Dup(ctx)
	if err != nil {
		return nil, err
	}
	line, err := engine.Of(owner).SharedLine(ctx)
	if err != nil {
		return nil, errors.Join(err, owner.Close())
	}
	g := &gate{comm: comm, owner: owner, arrivals: (*atomic.Uint64)(unsafe.Pointer(line)), ranks: uint64(world.Size())}
	if !comm.Crowded() {
		g.spins = spinsBeforeYield
	}
	return g, nil
}

// pass returns when every rank has called it as often as this one, or with an error when one never will.
func (g *gate) pass(ctx context.Context) error {
	g.opensAt += g.ranks
	g.arrivals.Add(1)
	for yields := -g.spins; g.arrivals.Load() < g.opensAt; yields++ {
		if yields < 0 {
			continue
		}
		// The missing rank may be another process, or under tuttitest another goroutine.
		yieldCPU()
		runtime.Gosched()
		if yields%yieldsPerCheck == yieldsPerCheck-1 {
			if err := g.comm.Check(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}
