// Package bench times Tutti's collectives and messages, and checks their results.
//
// By default each timed call gets freshly written input, starts from a gate that is not one of the collectives under
// test, and counts from the last rank's entry to the last rank's return. [Method] lists the other ways.
package bench

import (
	"context"
	"fmt"
	"runtime"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/engine"
)

// Run measures what cfg asks for. Every rank of world must call it with the same cfg, and gets the same times.
// A wrong result is an error on every rank.
//
// It costs little beyond cfg.Budget for each cell, and may be called any number of times on one communicator.
func Run(ctx context.Context, world *tutti.Comm, cfg Config) (*Report, error) {
	cells, err := Cells(cfg, world.Size())
	if err != nil {
		return nil, err
	}
	if cfg.Overlap == Sleep && runtime.GOMAXPROCS(0) == 1 { // as a rank with a spare CPU would have
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	}
	t, err := newTimer(ctx, world, cfg)
	if err != nil {
		return nil, err
	}
	if t.gate != nil {
		defer t.gate.owner.Close()
	}

	comm, report := engine.Of(world), NewReport(cfg)
	report.Hosts = comm.Hosts()
	transport, err := tutti.BcastValue(ctx, world, comm.DescribeTransport(), 0)
	if err != nil {
		return nil, err
	}
	for _, cell := range cells {
		result, err := t.measure(ctx, cell)
		if err != nil {
			return nil, fmt.Errorf("%w (while timing %v)", err, cell)
		}
		result.Nodes, result.Transport = len(report.Hosts), transport
		if report.Results = append(report.Results, result); cfg.Progress != nil {
			cfg.Progress(result)
		}
	}
	return report, nil
}
