package test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti"
)

// Each nap costs a switch, and a loaded machine can only make them fewer. Naps of 200 µs would be thousands.
func TestRankThatWaitsOverTCPSleeps(t *testing.T) {
	t.Parallel()
	job{size: 4, before: onNodes(2), main: func(ctx context.Context, world *tutti.Comm) error {
		runtime.LockOSThread()
		var before, after unix.Rusage
		err := errors.Join(barrier(ctx, world), unix.Getrusage(unix.RUSAGE_THREAD, &before))
		if world.Rank() == 0 {
			time.Sleep(2 * time.Second)
		}
		err = errors.Join(err, barrier(ctx, world), unix.Getrusage(unix.RUSAGE_THREAD, &after))
		if naps := after.Nvcsw - before.Nvcsw; err == nil && naps > 1000 {
			return fmt.Errorf("the rank woke %d times in two seconds", naps)
		}
		return err
	}}.run(t)
}

func TestReceiveFromAnyThatTimesOutNamesNoRank(t *testing.T) {
	for _, nodes := range []int{1, 3} {
		t.Run(fmt.Sprint(nodes), func(t *testing.T) {
			job{size: 3, before: onNodes(nodes), main: func(ctx context.Context, world *tutti.Comm) error {
				brief, cancel := context.WithTimeout(ctx, 20*time.Millisecond)
				defer cancel()
				status, err := tutti.Recv(brief, world, []int{0}, tutti.AnySource, 0)
				if !strings.Contains(fmt.Sprint(err), "waiting for a message from any rank") || status.Source != tutti.AnySource {
					return fmt.Errorf("got %+v and %q", status, fmt.Sprint(err))
				}
				return barrier(ctx, world)
			}}.run(t)
		})
	}
}
