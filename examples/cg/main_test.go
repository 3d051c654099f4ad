package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/testbed"
	"github.com/tutti/tutti/tuttitest"
)

func TestFindsTheKnownSolution(t *testing.T) {
	const n = 13
	for _, size := range []int{1, 2, 4, 6, n} {
		tuttitest.Run(t, size, func(ctx context.Context, world *tutti.Comm) error {
			part, err := newTile(world, n)
			if err != nil {
				return err
			}
			u, _, err := solve(ctx, part, part.sample(source))
			if err != nil {
				return err
			}
			for i, want := range part.sample(solution) {
				if math.Abs(u[i]-want) > 1e-10 {
					return fmt.Errorf("with %d ranks, point %d is %v, want %v", size, i, u[i], want)
				}
			}
			return nil
		})
	}
}

func TestRefusesFewerRowsThanRanks(t *testing.T) {
	tuttitest.Run(t, 3, func(ctx context.Context, world *tutti.Comm) error {
		if _, _, err := poisson(ctx, world, 2); err == nil {
			return errors.New("2 rows were accepted")
		}
		return nil
	})
}

func TestRunsUnderTuttiRun(t *testing.T) {
	out, err := testbed.TuttiRun(t, 3, testbed.Build(t, "."), "-grid", "64").CombinedOutput()
	if want := "solved 64×64 points on 3 ranks in "; err != nil || !strings.HasPrefix(string(out), want) {
		t.Errorf("got %q, %v; want %q…", out, err, want)
	}
}
