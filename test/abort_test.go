package test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/launcher"
)

var errDiverged = errors.New("the solver diverged")

func TestAbortReachesRanksThatWaitForOthers(t *testing.T) {
	const busy, aborter = 2, 3
	ranks := job{size: 4, main: func(ctx context.Context, world *tutti.Comm) error {
		dup, err := world.Dup(ctx)
		if err != nil {
			return err
		}
		switch ready(); world.Rank() {
		case 0:
			return blames(dup.Barrier(ctx), tutti.ErrAborted, aborter)
		case 1:
			return blames(recvFrom(busy)(ctx, world), tutti.ErrAborted, aborter)
		case busy:
			return stayBusy()
		}
		world.Abort(errors.Join(stayBusy(), errDiverged))
		return nil
	}}.start(t)
	awaitReady(t, ranks...)
	ranks[aborter].release()
	ranks[aborter].exits(t, promptly, launcher.StatusAborted, "tutti: rank 3 on ", "aborted the job: the solver diverged")
	ranks[0].exits(t, promptly, 0)
	ranks[1].exits(t, promptly, 0)
}

func TestAbortUnderTuttiRunEndsBusyRanks(t *testing.T) {
	t.Parallel()
	job{size: 2, main: func(_ context.Context, world *tutti.Comm) error {
		if world.Rank() == 1 {
			world.Abort(errDiverged)
		}
		time.Sleep(patience)
		return nil
	}}.launch(t).exits(t, 2*promptly, launcher.StatusAborted, "aborted the job: the solver diverged")
}

func TestAbortOnHearingOfAnAbortSaysNothingMore(t *testing.T) {
	ranks := job{size: 2, main: func(ctx context.Context, world *tutti.Comm) error {
		if ready(); world.Rank() == 0 {
			world.Abort(world.Barrier(ctx))
		}
		world.Abort(errors.Join(stayBusy(), errDiverged))
		return nil
	}}.start(t)
	awaitReady(t, ranks...)
	ranks[1].release()
	if ranks[0].exits(t, promptly, launcher.StatusAborted); ranks[0].stderr() != "" {
		t.Errorf("rank 0 said %q", ranks[0].stderr())
	}
}
