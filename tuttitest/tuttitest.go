// Package tuttitest runs the ranks of a job as goroutines inside one test.
package tuttitest

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/engine/process"
	"github.com/tutti/tutti/internal/engine/startup"
)

// Run calls f once for each of n ranks, all at the same time, and waits for them. It fails the test for each rank
// that returns an error, panics or aborts; ranks that wait for such a one get an error. Run closes the worlds.
//
// The ranks use the same protocols as processes do, and the race detector sees the order that their calls impose.
// Their context ends shortly before the test would time out, so that a stuck call says where it is.
func Run(t testing.TB, n int, f func(ctx context.Context, world *tutti.Comm) error, options ...tutti.Option) {
	t.Helper()
	if n < 1 {
		t.Fatalf("tuttitest: a job needs at least one rank, not %d", n)
	}
	cfg, err := process.Configure(options)
	if err != nil {
		t.Fatalf("tuttitest: %v", err)
	}
	cfg.Size = n
	cfg.Exit = func(err error) {
		t.Error(err)
		runtime.Goexit()
	}
	worlds, err := startup.OnHeap(cfg)
	if err != nil {
		t.Fatalf("tuttitest: %v", err)
	}

	ctx, cancel := context.WithDeadline(t.Context(), deadline(t))
	defer cancel()
	// Failures are kept in the order in which they happen, since the first is usually the cause of the rest.
	failures := make(chan error, 2*n)
	var ranks sync.WaitGroup
	for rank, world := range worlds {
		ranks.Go(func() {
			defer func() {
				if cause := recover(); cause != nil {
					failures <- fmt.Errorf("rank %d: panic: %v\n%s", rank, cause, debug.Stack())
				}
				if err := world.Close(); err != nil {
					failures <- fmt.Errorf("rank %d: %w", rank, err)
				}
				world.Process().Leave()
			}()
			if err := f(ctx, engine.HandleOf[tutti.Comm](world)); err != nil {
				failures <- fmt.Errorf("rank %d: %w", rank, err)
			}
		})
	}
	ranks.Wait()
	close(failures)
	for err := range failures {
		t.Error(err)
	}
}

func deadline(t testing.TB) time.Time {
	if t, ok := t.(*testing.T); ok {
		if end, ok := t.Deadline(); ok {
			return end.Add(-time.Until(end) / 10)
		}
	}
	return time.Now().AddDate(1, 0, 0)
}
