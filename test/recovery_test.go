package test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/tutti/tutti"
)

// onNodes puts each rank on one of so many nodes, in turn.
func onNodes(nodes int) func(rank int) error {
	return func(rank int) error { return os.Setenv("TUTTI_NODE", strconv.Itoa(rank%nodes)) }
}

func TestShrinkBringsSurvivorsOutOfOtherCommunicators(t *testing.T) {
	waits := map[string]rankFunc{
		"barrier": barrier, "bcast": bcastFrom(0), "recv": recvFrom(0), "recv from any": recvFrom(tutti.AnySource),
		"request": func(ctx context.Context, c *tutti.Comm) error { return finish(ctx, true, c.Go(barrier)) },
		"polled recv": func(ctx context.Context, c *tutti.Comm) error {
			return finish(ctx, true, tutti.Irecv(c, []int{0}, 0, 0))
		},
		"timed recv": func(ctx context.Context, c *tutti.Comm) error {
			for {
				brief, cancel := context.WithTimeout(ctx, 5*time.Millisecond)
				err := recvFrom(0)(brief, c)
				if cancel(); !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
					return err
				}
			}
		},
	}
	for name, wait := range waits {
		for _, nodes := range []int{1, 3} {
			t.Run(fmt.Sprint(name, " on ", nodes), func(t *testing.T) {
				t.Parallel()
				ranks := job{size: 3, before: onNodes(nodes), main: func(ctx context.Context, world *tutti.Comm) error {
					row, err := world.Split(ctx, min(world.Rank(), 1), 0)
					switch ready(); {
					case err != nil:
						return err
					case world.Rank() == 0:
						return stayBusy()
					case world.Rank() == 1:
						err = blames(recvFrom(0)(ctx, world), tutti.ErrLost, 0)
					default:
						err = blames(wait(ctx, row), tutti.ErrBroken, 1)
					}
					rest, failure := world.Shrink(ctx)
					if err = errors.Join(err, failure, row.Close()); err != nil {
						return err
					}
					if rest.Size() != 2 {
						return fmt.Errorf("%d ranks are left", rest.Size())
					}
					return errors.Join(collectives(1)(ctx, rest), rest.Close())
				}}.start(t)
				outlive(t, ranks, 0)
			})
		}
	}
}

// Rank 2 has sent in a call on the row that rank 1 never makes, since it has heard of the death by then.
func TestCallsThatAFailureCutShortAreNoMismatch(t *testing.T) {
	for _, closesFirst := range []bool{false, true} {
		for _, nodes := range []int{1, 3} {
			t.Run(fmt.Sprint(closesFirst, " on ", nodes), func(t *testing.T) {
				t.Parallel()
				ranks := job{size: 3, before: onNodes(nodes), main: func(ctx context.Context, world *tutti.Comm) error {
					row, err := world.Split(ctx, min(world.Rank(), 1), 0)
					if err = errors.Join(err, barrier(ctx, row)); world.Rank() == 2 {
						err = errors.Join(err, tutti.Bcast(ctx, row, []int{1}, 1))
					}
					if ready(); world.Rank() == 0 {
						return stayBusy()
					}
					if recvFrom(0)(ctx, world) == nil {
						return errors.New("a dead rank has sent")
					}
					if closesFirst {
						err = errors.Join(err, row.Close())
					}
					rest, failure := world.Shrink(ctx)
					return errors.Join(err, failure, row.Close(), barrier(ctx, rest), rest.Close())
				}}.start(t)
				outlive(t, ranks, 0)
			})
		}
	}
}

func TestShrinkDoesNotTakeAnAbortForADeath(t *testing.T) {
	for _, nodes := range []int{1, 2, 3} {
		t.Run(fmt.Sprint(nodes), func(t *testing.T) {
			t.Parallel()
			ranks := job{size: 3, before: onNodes(nodes), main: func(ctx context.Context, world *tutti.Comm) error {
				if world.Rank() != 1 {
					_, err := world.Shrink(ctx)
					return blames(err, tutti.ErrAborted, 1)
				}
				time.Sleep(time.Second) // until the others wait, since news of an abort goes only to those who do
				world.Abort(errors.New("no use going on"))
				return nil
			}}.start(t)
			ranks[0].exits(t, 3*promptly, 0)
			ranks[2].exits(t, promptly, 0)
		})
	}
}

// Ranks 1 and 2 take their time with each other, while rank 0 waits for them in Shrink.
func TestShrinkLeavesOtherCommunicatorsUsable(t *testing.T) {
	job{size: 3, before: onNodes(2), main: func(ctx context.Context, world *tutti.Comm) error {
		all, err := world.Dup(ctx)
		pair, failure := all.Split(ctx, min(world.Rank(), 1), 0)
		if world.Rank() == 1 {
			time.Sleep(300 * time.Millisecond)
		}
		if err = errors.Join(err, failure, barrier(ctx, pair)); err != nil {
			return err
		}
		rest, err := world.Shrink(ctx)
		return errors.Join(err, collectives(1)(ctx, all), barrier(ctx, pair), rest.Close(), pair.Close(), all.Close())
	}}.run(t)
}

// Rank 1 has heard of a Shrink that rank 0 then gives up.
func TestShrinkThatWasGivenUpFailsNoLaterWait(t *testing.T) {
	t.Parallel()
	ranks := job{size: 2, before: onNodes(2), main: func(ctx context.Context, world *tutti.Comm) error {
		doomed, err := world.Dup(ctx)
		waiting, failure := world.Dup(ctx)
		if err = errors.Join(err, failure, barrier(ctx, world)); err != nil {
			return err
		}
		if world.Rank() == 1 {
			err = blames(recvFrom(0)(ctx, waiting), tutti.ErrBroken, 0)
			ready()
			return errors.Join(err, stayBusy(), barrier(ctx, world), barrier(ctx, world), waiting.Close(), doomed.Close())
		}
		brief, cancel := context.WithCancel(ctx)
		go func() {
			_ = stayBusy() // it only waits for the test
			cancel()
		}()
		if _, err = doomed.Shrink(brief); !errors.Is(err, context.Canceled) {
			return fmt.Errorf("the Shrink ended with %q", fmt.Sprint(err))
		}
		ready()
		err = barrier(ctx, world)
		time.Sleep(400 * time.Millisecond) // only a long wait asks why
		return errors.Join(err, barrier(ctx, world), waiting.Close())
	}}.start(t)
	for _, rank := range []int{1, 0} {
		awaitReady(t, ranks[rank])
		ranks[1-rank].release()
	}
	succeed(t, ranks...)
}

func TestShrinkStraightAfterInitFailsNoOtherInit(t *testing.T) {
	for round := range 6 {
		t.Run(fmt.Sprint(round), func(t *testing.T) {
			job{size: 6, before: onNodes(1 + round%3), main: func(ctx context.Context, world *tutti.Comm) error {
				all, err := world.Shrink(ctx)
				if err == nil && all.Size() != 6 {
					err = fmt.Errorf("%d ranks are left", all.Size())
				}
				return errors.Join(err, all.Close())
			}}.run(t)
		})
	}
}
