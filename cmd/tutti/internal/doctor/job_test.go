package doctor

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/tutti/tutti/bootstrap"
	"github.com/tutti/tutti/internal/launcher"
	"github.com/tutti/tutti/internal/ranks"
)

// forgetful is a launcher that loses the records once a rank has left.
type forgetful struct {
	launcher.Supervisor
	fence sync.WaitGroup
	left  atomic.Bool
}

func (l *forgetful) Fence(_ context.Context, _ []byte, failure error) error {
	l.fence.Done()
	l.fence.Wait()
	return failure
}

func (l *forgetful) Get(context.Context, int) ([]byte, error) {
	if l.left.Load() {
		return nil, errors.New("a rank has left")
	}
	return []byte("{}"), nil
}

func (l *forgetful) Close(context.Context) {}
func (l *forgetful) Leave()                { l.left.Store(true) }

func TestNoRankLeavesBeforeItsReportIsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := new(forgetful)
		l.fence.Add(2)
		go func() { _, _ = conclude(t.Context(), launcher.Identity{Rank: 1, Launcher: l}, nil) }()
		synctest.Wait()
		report, err := conclude(t.Context(), launcher.Identity{Launcher: l}, []bootstrap.Record{{Ranks: ranks.Of(0).Values}, {Ranks: ranks.Of(1).Values}})
		if err != nil || len(report.Nodes) != 2 {
			t.Errorf("got %v, %v", report, err)
		}
	})
}
