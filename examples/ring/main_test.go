package main

import (
	"context"
	"fmt"
	"testing"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/testbed"
	"github.com/tutti/tutti/tuttitest"
)

func TestTokenCollectsEveryRank(t *testing.T) {
	for _, size := range []int{1, 2, 7} {
		tuttitest.Run(t, size, func(ctx context.Context, world *tutti.Comm) error {
			token, err := circle(ctx, world)
			if want := size * (size - 1) / 2; err == nil && world.Rank() == 0 && token != want {
				return fmt.Errorf("the token of %d ranks is %d, want %d", size, token, want)
			}
			return err
		})
	}
}

func TestRunsUnderTuttiRun(t *testing.T) {
	out, err := testbed.TuttiRun(t, 4, testbed.Build(t, ".")).CombinedOutput()
	if want := "the token went round 4 ranks and came back as 6\n"; err != nil || string(out) != want {
		t.Errorf("got %q, %v; want %q", out, err, want)
	}
}
