// Recover adds up a long series, and carries on from a checkpoint when ranks die.
//
//	tutti run -n 4 --min-ranks 2 build/examples/recover -checkpoint sum.json -kill 0
//
// The checkpoint must lie where every rank can read and write it. A job that has failed altogether resumes from it too.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"

	"github.com/tutti/tutti"
)

const (
	steps        = 100
	termsPerStep = 1000
	saveEvery    = 10 // steps
)

var (
	path   = flag.String("checkpoint", "recover.json", "the `file` that holds the last checkpoint")
	victim = flag.Int("kill", -1, "a `rank` that dies halfway")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	world, err := tutti.Init(ctx)
	if err != nil {
		return err
	}
	// A call may succeed on some ranks and fail on others. A rank whose last call has succeeded just closes, and the
	// others' Shrink goes on without it.
	for err = finish(ctx, world); err != nil; err = finish(ctx, world) {
		if !errors.Is(err, tutti.ErrLost) && !errors.Is(err, tutti.ErrBroken) {
			world.Abort(err) // if it only exited, the others would recover, and each meet the same error in turn
		}
		if world, err = world.Shrink(ctx); err != nil {
			return err
		}
	}
	return world.Close()
}

// finish returns nil only once the result is out, so a death at the last moment may repeat that but cannot lose it.
func finish(ctx context.Context, world *tutti.Comm) error {
	sum, err := solve(ctx, world)
	if err != nil {
		return err
	}
	if world.Rank() == 0 {
		fmt.Printf("%d ranks finished, and the sum is %d\n", world.Size(), sum)
	}
	return world.Barrier(ctx)
}

// solve goes on from the last checkpoint. Each step's terms are dealt out to however many ranks are left.
func solve(ctx context.Context, world *tutti.Comm) (sum int, err error) {
	var at checkpoint
	if world.Rank() == 0 {
		if at, err = load(*path); err != nil {
			return 0, err
		}
	}
	if at, err = tutti.BcastValue(ctx, world, at, 0); err != nil {
		return 0, err
	}
	for at.Step < steps {
		if at.Step == steps/2+3 && world.WorldRank(world.Rank()) == *victim {
			os.Exit(9)
		}
		part := 0
		for i := world.Rank(); i < termsPerStep; i += world.Size() {
			n := at.Step*termsPerStep + i + 1
			part += n * n
		}
		if part, err = tutti.AllreduceValue(ctx, world, part, tutti.Sum); err != nil {
			return 0, err
		}
		if at = (checkpoint{at.Step + 1, at.Sum + part}); at.Step%saveEvery == 0 && world.Rank() == 0 {
			if err := at.save(*path); err != nil {
				return 0, err
			}
		}
	}
	return at.Sum, nil
}
