package tutti_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/engine/process"
	"github.com/tutti/tutti/internal/engine/startup"
	"github.com/tutti/tutti/internal/launcher"
)

type rankFunc = func(ctx context.Context, world *tutti.Comm) error

// A job is a way to run ranks as goroutines.
type job struct {
	Size int
	// Mapped ranks meet as processes do, and each maps a real segment at an address of its own.
	// Otherwise they share the heap, where the race detector sees them.
	Mapped   bool
	Nodes    []int // by rank; implies Mapped
	Settings map[string]string
	Log      io.Writer
	// Stay keeps every rank until all have returned. One that has ended cannot say why to a peer that dials it later.
	Stay bool
}

func (j job) run(f rankFunc) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	settings, err := config.Load(nil, j.Settings)
	if err != nil {
		return err
	}
	settings.Size, settings.JobKey = j.Size, launcher.NewSecret()
	cfg := process.Config{Identity: launcher.Identity{Size: j.Size}, Settings: settings, Goroutines: true, Log: cmp.Or(j.Log, io.Discard)}
	worlds := make([]*engine.Comm, j.Size)
	if !j.Mapped && j.Nodes == nil {
		if worlds, err = startup.OnHeap(cfg); err != nil {
			return err
		}
	}
	errs := make([]error, j.Size)
	var ranks, working sync.WaitGroup
	working.Add(j.Size)
	for rank, world := range worlds {
		ranks.Go(func() {
			if world == nil {
				if world, errs[rank] = j.start(ctx, cfg, rank); errs[rank] != nil {
					working.Done()
					return
				}
			}
			err := f(ctx, engine.HandleOf[tutti.Comm](world))
			if working.Done(); j.Stay {
				working.Wait()
			}
			if err = errors.Join(err, world.Close()); err != nil {
				errs[rank] = fmt.Errorf("rank %d: %w", rank, err)
			}
		})
	}
	ranks.Wait()
	return errors.Join(errs...)
}

func (j job) start(ctx context.Context, cfg process.Config, rank int) (world *engine.Comm, err error) {
	cfg.Settings = new(*cfg.Settings)
	if cfg.Settings.Rank = rank; j.Nodes != nil {
		cfg.Settings.Node = fmt.Sprint(j.Nodes[rank])
	}
	if cfg.Identity, err = launcher.Identify(ctx, &cfg.Settings.Settings); err != nil {
		return nil, err
	}
	return startup.Join(ctx, cfg)
}

// onBoth runs f on the heap and on a mapped segment.
func onBoth(t *testing.T, size int, f rankFunc) {
	t.Helper()
	for _, mapped := range []bool{false, true} {
		if err := (job{Size: size, Mapped: mapped}).run(f); err != nil {
			t.Fatalf("%d ranks, mapped %v: %v", size, mapped, err)
		}
	}
}

// fails returns nil if err is of the given kind and says all the phrases.
func fails(err, kind error, phrases ...string) error {
	if !errors.Is(err, kind) {
		return fmt.Errorf("got error %q, want one of kind %q", fmt.Sprint(err), kind.Error())
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			return fmt.Errorf("error %q does not say %q", err.Error(), phrase)
		}
	}
	return nil
}

func equal[T comparable](got, want []T) error {
	if len(got) != len(want) {
		return fmt.Errorf("got %d elements, want %d", len(got), len(want))
	}
	for i := range got {
		if got[i] != want[i] {
			return fmt.Errorf("element %d of %d is %v, want %v", i, len(got), got[i], want[i])
		}
	}
	return nil
}

// sums checks an allreduce of n elements whose values depend on salt.
func sums(ctx context.Context, c *tutti.Comm, n, salt int) error {
	buf, want := make([]int, n), make([]int, n)
	for i := range buf {
		buf[i], want[i] = salt+i+c.Rank(), (salt+i)*c.Size()+c.Size()*(c.Size()-1)/2
	}
	if err := tutti.Allreduce(ctx, c, buf, buf, tutti.Sum); err != nil {
		return err
	}
	return equal(buf, want)
}
