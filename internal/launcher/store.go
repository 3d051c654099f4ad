package launcher

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/launcher/pmi"
	"github.com/tutti/tutti/internal/launcher/pmix"
)

var pmiServer = starter{
	name: "PMI", variables: []string{"PMI_FD", "PMI_PORT", "PMI_ID", "PMI_RANK", "PMI_SIZE", "PMI_JOBID"},
	seen: func() bool { return (isSet("PMI_FD") || isSet("PMI_PORT")) && !ofAnotherStep(pmi.JobID()) },
	join: func(ctx context.Context, _ *config.Settings) (Identity, error) {
		if number("PMI_SIZE") == 1 {
			return alone(), nil
		}
		return joinStore(ctx, "PMI", func() (Identity, store, error) {
			c, err := pmi.Connect(ctx)
			if err != nil {
				return Identity{}, nil, err
			}
			return Identity{Rank: c.Rank, Size: c.Size, StartedBy: fmt.Sprint("PMI-", c.Version)}, c, nil
		})
	},
}

var pmixServer = starter{
	name: "PMIx", variables: []string{"PMIX_NAMESPACE", "PMIX_RANK"},
	seen: func() bool {
		step, ofSlurm := strings.CutPrefix(os.Getenv("PMIX_NAMESPACE"), "slurm.pmix.")
		return isSet("PMIX_NAMESPACE") && isSet("PMIX_RANK") && (!ofSlurm || !ofAnotherStep(step))
	},
	join: func(ctx context.Context, _ *config.Settings) (Identity, error) {
		return joinStore(ctx, "PMIx", func() (Identity, store, error) {
			c, err := pmix.Connect()
			if err != nil {
				return Identity{}, nil, err
			}
			return Identity{Rank: c.Rank, Size: c.Size}, c, nil
		})
	},
}

// ofAnotherStep recognises what srun has passed on from the step in which it was started.
func ofAnotherStep(step string) bool {
	return inStep() && strings.HasPrefix(step, os.Getenv("SLURM_JOB_ID")+".") && step != stepName()
}

// A store is a launcher's table of keys and values, which only the job's ranks can read. Its calls may block for ever.
type store interface {
	Put(key, value string) error
	Fence() error
	Get(rank int, key string) (string, error)
	Announce(name string) error
	Announced(rank int, name string) bool
	Abort()
	Finalize()
}

// connected is process-wide because a launcher gives a process one connection, once.
var connected atomic.Bool

func joinStore(ctx context.Context, name string, connect func() (Identity, store, error)) (Identity, error) {
	if connected.Swap(true) {
		return Identity{}, fault.Argument("under %s a process can call Init only once; keep the world, and use Dup", name)
	}
	id, err := within(ctx, func() (Identity, error) {
		id, s, err := connect()
		id.Launcher = &storeLauncher{store: s, rank: id.Rank, size: id.Size}
		return id, err
	})
	if err == nil {
		return id, nil
	}
	way := "start the job with `tutti run`"
	if inStep() {
		way = "use srun --mpi=none"
	}
	return id, fmt.Errorf("the launcher offers %s, but: %w; or else %s", name, err, way)
}

// within returns what f does, or leaves it running when ctx ends.
func within[T any](ctx context.Context, f func() (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		value, err := f()
		done <- result{value, err}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		return *new(T), ctx.Err()
	}
}

// A storeLauncher cannot carry a failure to the other ranks. It ends the job instead.
type storeLauncher struct {
	store
	rank, size int
	fences     int
}

// A record is cut into values. A dot ends the last.
var encoding = base64.RawURLEncoding

func (l *storeLauncher) key(rank, part int) string {
	return fmt.Sprintf("tutti.%d.%d.%d", l.fences, rank, part)
}

func (l *storeLauncher) Fence(ctx context.Context, record []byte, failure error) error {
	if failure != nil {
		return failure
	}
	l.fences++
	// Only a rank that is kept waiting says that it is there, so the usual start costs the launcher nothing more.
	if deadline, ok := ctx.Deadline(); ok {
		defer time.AfterFunc(min(time.Second, time.Until(deadline)/4), func() { _ = l.Announce(l.key(l.rank, -1)) }).Stop()
	}
	_, err := within(ctx, func() (none struct{}, err error) {
		for part, value := range slices.Collect(slices.Chunk([]byte(encoding.EncodeToString(record)+"."), pmi.LongestValue)) {
			if record != nil && err == nil {
				err = l.Put(l.key(l.rank, part), string(value))
			}
		}
		if err == nil {
			err = l.store.Fence()
		}
		return none, err
	})
	if err != nil && ctx.Err() != nil {
		return GaveUp(ctx, l.missing())
	}
	return err
}

func (l *storeLauncher) Get(ctx context.Context, rank int) ([]byte, error) {
	return within(ctx, func() ([]byte, error) {
		for part, text := 0, ""; ; part++ {
			value, err := l.store.Get(rank, l.key(rank, part))
			if err != nil || value == "" {
				return nil, errors.Join(ErrRecord, err)
			}
			if whole, last := strings.CutSuffix(text+value, "."); last {
				return encoding.DecodeString(whole)
			}
			text += value
		}
	})
}

// missing names the ranks that have not announced themselves at this fence, as far as it can find out in a moment.
func (l *storeLauncher) missing() string {
	const askers, moment = 32, 3 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), moment)
	defer cancel()
	there := make([]atomic.Bool, l.size)
	_, _ = within(ctx, func() (none struct{}, _ error) {
		var asking sync.WaitGroup
		for first := range min(askers, l.size) {
			asking.Go(func() {
				for rank := first; rank < l.size && ctx.Err() == nil; rank += askers {
					there[rank].Store(rank == l.rank || l.Announced(rank, l.key(rank, -1)))
				}
			})
		}
		asking.Wait()
		return none, nil
	})
	return nameMissing(l.size, func(rank int) bool { return there[rank].Load() })
}

func (l *storeLauncher) Close(context.Context) {}

func (l *storeLauncher) Leave() {
	ctx, cancel := context.WithTimeout(context.Background(), config.UsualStart)
	defer cancel()
	_, _ = within(ctx, func() (none struct{}, _ error) {
		l.Finalize()
		return none, nil
	})
}
