package test

import (
	"context"
	"errors"
	"syscall"
	"testing"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/testbed"
)

func TestAnotherUserWithTheKeyCannotAttach(t *testing.T) {
	testbed.Root(t)
	// The third process claims to be rank 1, while rank 0 waits for the real one.
	const stranger = 2
	ranks := job{size: 3, env: []string{"TUTTI_SIZE=2"}, main: everything, before: func(process int) error {
		if process == 0 {
			ready()
			return nil
		}
		if err := stayBusy(); err != nil || process != stranger {
			return err
		}
		t.Setenv("TUTTI_RANK", "1")
		t.Setenv("TUTTI_START_TIMEOUT", "300ms")
		return syscall.Setuid(testbed.Stranger)
	}}.start(t)
	awaitReady(t, ranks[0])
	ranks[stranger].release()
	ranks[stranger].exits(t, promptly, 1, "for rank 0", "as the same user")
	ranks[1].release()
	succeed(t, ranks[:stranger]...)
}

func TestInitWorksTwiceInARow(t *testing.T) {
	again := func(ctx context.Context, world *tutti.Comm) error {
		if err := world.Close(); err != nil {
			return err
		}
		next, err := tutti.Init(ctx)
		if err != nil {
			return err
		}
		// Finding one segment shows that the first has gone.
		return errors.Join(inTurn(everything, within4MiBPerRank)(ctx, next), next.Close())
	}
	job{size: 3, main: inTurn(everything, again, again)}.run(t)
}

func TestRanksWithDifferentSettingsDoNotStart(t *testing.T) {
	ranks := job{size: 2, main: barrier, before: func(rank int) error {
		t.Setenv("TUTTI_TRANSPORT", []string{"shm", "none"}[rank])
		return nil
	}}.start(t)
	for _, rank := range ranks {
		rank.exits(t, promptly, 1, "TUTTI_TRANSPORT", `"shm" on rank 0`, `"none" on rank 1`)
	}
}
