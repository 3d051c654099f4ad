package test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti"
)

func limitDescriptors(most uint64) error {
	return unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: most, Max: most})
}

// useUpDescriptors leaves none for a connection.
func useUpDescriptors() error {
	err := limitDescriptors(64)
	for err == nil {
		_, err = unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	}
	if errors.Is(err, unix.EMFILE) {
		return nil
	}
	return err
}

func TestRootThatRunsOutOfDescriptorsSaysSoAtOnce(t *testing.T) {
	ranks := job{size: 20, main: barrier, before: func(int) error { return limitDescriptors(16) }}.start(t)
	ranks[0].exits(t, 3*promptly, 1, "has run out of file descriptors, of which it may have 16; raise ulimit -n")
	if log := ranks[0].stderr(); strings.Contains(log, "TUTTI_JOB_KEY") {
		t.Error(log)
	}
}

// Each limit stops the start at another step, and whichever rank holds the node's socket may be the first to meet it.
func TestEveryRankHearsThatDescriptorsEndedTheStart(t *testing.T) {
	for limit := uint64(14); limit <= 24; limit++ {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			ranks := job{size: 8, main: barrier, before: func(int) error { return limitDescriptors(limit) }}.start(t)
			for _, rank := range ranks {
				<-rank.exited
				if log := rank.stderr(); strings.Contains(log, "was not let in") || strings.Count(log, "\n") > 1 {
					t.Error(log)
				}
			}
		})
	}
}

// Ranks 2 and 3 lead no node, and so have no connection yet.
func TestRankThatRunsOutOfDescriptorsBlamesNoPeer(t *testing.T) {
	ranks := job{size: 4, before: onNodes(2), main: func(ctx context.Context, world *tutti.Comm) error {
		if world.Rank() != 2 {
			return stayBusy()
		}
		if err := useUpDescriptors(); err != nil {
			return err
		}
		err := recvFrom(3)(ctx, world)
		return errors.Join(blames(err, tutti.ErrBroken, 2), err)
	}}.start(t)
	ranks[2].exits(t, promptly, 1, "has run out of file descriptors, of which it may have 64")
	if log := ranks[2].stderr(); strings.Contains(log, "firewall") || strings.Contains(log, "want") {
		t.Error(log)
	}
}

func TestRankThatCannotAcceptSaysSoAndThenRefuses(t *testing.T) {
	t.Parallel()
	ranks := job{size: 4, env: []string{"TUTTI_LINK_TIMEOUT=1s"}, before: onNodes(2), main: func(ctx context.Context, world *tutti.Comm) error {
		if world.Rank() == 2 {
			if err := useUpDescriptors(); err != nil {
				return err
			}
			ready()
		}
		if err := stayBusy(); err != nil || world.Rank() != 3 {
			return err
		}
		return blames(recvFrom(2)(ctx, world), tutti.ErrLost, 2)
	}}.start(t)
	awaitReady(t, ranks[2])
	ranks[3].release()
	ranks[3].exits(t, promptly, 0)
	wantWords(t, ranks[2].stderr(), "a peer is kept waiting, since rank 2 on ", "has run out of file descriptors")
}
