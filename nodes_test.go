package tutti_test

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/coll/tuned"
)

func onNodes(t *testing.T, nodes []int, settings map[string]string, f rankFunc) {
	t.Helper()
	if err := (job{Size: len(nodes), Nodes: nodes, Settings: settings}).run(f); err != nil {
		t.Fatalf("nodes %v, settings %v: %v", nodes, settings, err)
	}
}

var layouts = [][]int{{0, 1}, {0, 0, 1, 1}, {0, 1, 2, 0, 1, 2}, {0, 0, 0, 1, 2, 2}, {1, 0, 0, 1, 1}}

func TestEveryCollectiveAcrossNodes(t *testing.T) {
	for _, nodes := range layouts {
		onNodes(t, nodes, nil, sweep([]int{0, 1, 2049}, "float32 sum", "affine"))
	}
}

// These lengths use two leaders on a node or three, and the longest has three segments.
func TestLongCallsArePipelinedAcrossNodes(t *testing.T) {
	counts := []int{17_001, 100_003, 1_100_001}
	if testing.Short() {
		counts = counts[:2]
	}
	for _, nodes := range [][]int{{0, 0, 1, 1}, {0, 1, 1, 0, 1, 0, 1}, {0, 1, 1}} {
		onNodes(t, nodes, nil, func(ctx context.Context, c *tutti.Comm) error {
			for i, count := range counts {
				for j, kind := range []string{"bcast", "reduce", "allreduce"} {
					s := step{Kind: kind, Type: "uint64 min", Count: count, Root: (i + j) % c.Size(), InPlace: (i+j)%2 == 0, Seed: uint64(count)}
					if err := algebras[s.Type].check(ctx, c, s); err != nil {
						return err
					}
				}
			}
			return nil
		})
	}
}

func TestEveryAlgorithmCanBeForced(t *testing.T) {
	names := map[string]bool{}
	for kind := range coll.Alltoallv + 1 {
		for _, name := range tuned.Component.Algorithms(kind) {
			names[name] = true
		}
	}
	for name := range names {
		onNodes(t, []int{0, 1, 2, 3, 4}, map[string]string{"TUTTI_ALGORITHM": name}, sweep([]int{3, 701}, "float32 sum"))
	}
	err := job{Size: 1, Mapped: true, Settings: map[string]string{"TUTTI_ALGORITHM": "rign"}}.run(nil)
	if err := fails(err, tutti.ErrArgument, "rign", "ring"); err != nil {
		t.Error(err)
	}
}

func TestASubgroupWithOneRankOnEachNodeIsNotTakenForOneNode(t *testing.T) {
	onNodes(t, []int{0, 0, 1, 1, 2, 2}, nil, func(ctx context.Context, world *tutti.Comm) error {
		across, err := world.Split(ctx, world.Rank()%2, 0)
		if err != nil {
			return err
		}
		return errors.Join(sums(ctx, across, 50_000, world.Rank()%2), across.Close())
	})
}

func TestAReceiveFromAnyHearsBothTransports(t *testing.T) {
	for _, transports := range []string{"shm,tcp", "tcp"} {
		onNodes(t, []int{0, 0, 1, 1}, map[string]string{"TUTTI_TRANSPORT": transports}, func(ctx context.Context, c *tutti.Comm) error {
			if c.Rank() != 0 {
				return tutti.Send(ctx, c, slices.Repeat([]int{c.Rank()}, 100_000), 0, 0)
			}
			var sources []int
			for got := make([]int, 100_000); len(sources) < 3; {
				status, err := tutti.Recv(ctx, c, got, tutti.AnySource, 0)
				if err := errors.Join(err, equal(got, slices.Repeat([]int{status.Source}, len(got)))); err != nil {
					return err
				}
				sources = append(sources, status.Source)
			}
			slices.Sort(sources)
			return errors.Join(equal(sources, []int{1, 2, 3}), fails(errorOf(tutti.Recv[int](ctx, c, nil, tutti.AnySource, 0)), tutti.ErrLost))
		})
	}
}

func TestARankThatGivesUpIsNamedOnEveryNode(t *testing.T) {
	for culprit := range 2 {
		onNodes(t, []int{0, 0, 1, 1, 2}, nil, func(ctx context.Context, world *tutti.Comm) error {
			c, err := world.Dup(ctx)
			if err = errors.Join(err, world.Barrier(ctx)); err != nil {
				return err
			}
			defer c.Close()
			if c.Rank() == culprit {
				short, cancel := context.WithTimeout(ctx, time.Millisecond)
				defer cancel()
				err = fails(errorOf(tutti.SendRecv[int](short, c, nil, nil, 4, 4, 0)), context.DeadlineExceeded)
			} else {
				err = blames(c.Barrier(ctx), tutti.ErrBroken, culprit)
			}
			return errors.Join(err, sums(ctx, world, 10, 0))
		})
	}
}

func TestWaitingForARankThatClosedOnAnotherNodeIsAnError(t *testing.T) {
	onNodes(t, []int{0, 0, 1, 1}, nil, func(ctx context.Context, c *tutti.Comm) error {
		if c.Rank() == 3 {
			return nil
		}
		return blames(c.Barrier(ctx), tutti.ErrLost, 3)
	})
}

// allDisagree checks that every rank gets a mismatch from f, with all the phrases.
func allDisagree(t *testing.T, nodes []int, f rankFunc, phrases ...string) {
	t.Helper()
	err := job{Size: len(nodes), Nodes: nodes, Stay: true}.run(func(ctx context.Context, c *tutti.Comm) error {
		return fails(f(ctx, c), tutti.ErrMismatch, phrases...)
	})
	if err != nil {
		t.Errorf("nodes %v: %v", nodes, err)
	}
}

func TestLengthsThatDifferBetweenNodesAreAnError(t *testing.T) {
	for _, nodes := range layouts[:2] {
		allDisagree(t, nodes, func(ctx context.Context, c *tutti.Comm) error {
			return sums(ctx, c, 5+nodes[c.Rank()], 0)
		}, "5 × int64", "6 × int64")
	}
}

// The two calls' first segments are alike, and so are the roots' nodes.
func TestCallsThatDifferOnlyAsAWholeAreAnError(t *testing.T) {
	allDisagree(t, layouts[1], func(ctx context.Context, c *tutti.Comm) error {
		return sums(ctx, c, (1+c.Rank()/2)<<19, 0)
	}, "524288 × int64", "1048576 × int64")
	allDisagree(t, layouts[1], func(ctx context.Context, c *tutti.Comm) error {
		// Without the first barrier, a slow rank would get the error from Init.
		return cmp.Or(c.Barrier(ctx), tutti.Bcast(ctx, c, []int{1}, c.Rank()/2), c.Barrier(ctx))
	})
}

func TestSeveralNodesNeedANetwork(t *testing.T) {
	err := job{Size: 2, Nodes: []int{0, 1}, Settings: map[string]string{"TUTTI_TRANSPORT": "shm"}}.run(nil)
	if err := fails(err, tutti.ErrArgument, "several nodes", "add tcp"); err != nil {
		t.Error(err)
	}
}

func TestAFullCollectivePoolFallsBackToMessages(t *testing.T) {
	for _, nodes := range [][]int{{0, 0, 0}, {0, 1, 1}} {
		var log strings.Builder
		j := job{Size: 3, Nodes: nodes, Log: &log, Settings: map[string]string{"TUTTI_SHM_PER_RANK": "2M"}}
		err := j.run(func(ctx context.Context, world *tutti.Comm) error {
			all, err := dups(ctx, world, 1500)
			if err == nil {
				err = sweep([]int{1, 30_000}, "float32 sum")(ctx, all[len(all)-1])
			}
			return errors.Join(err, closeAll(all))
		})
		if err != nil || strings.Count(log.String(), "so new ones send messages") != 1 {
			t.Errorf("nodes %v: %v\n%s", nodes, err, &log)
		}
	}
}
