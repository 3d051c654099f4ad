package bootstrap

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/launcher"
	"github.com/tutti/tutti/mpool"
)

// patience bounds waits that should end at once.
const patience = 20 * time.Second

// newJob returns a config for each rank of a fresh job. Each rank counts itself in its segment as it enters.
func newJob(t *testing.T, size int) []Config { return jobWithKey(t, size, launcher.NewSecret()) }

func jobWithKey(t *testing.T, size int, secret string) []Config { return jobAt(t, size, secret, "") }

func jobAt(t *testing.T, size int, secret, root string) []Config {
	t.Helper()
	job := make([]Config, size)
	for rank := range job {
		id, err := launcher.Identify(t.Context(), &config.Settings{Rank: rank, Size: size, JobKey: secret, Root: root})
		if err != nil {
			t.Fatal(err)
		}
		job[rank] = Config{
			Launcher: &launcher.Launched{Launcher: id.Launcher, ID: id, Settings: new(config.Config)}, Timeout: patience, Goroutines: true,
			Pools: func(int) []mpool.PoolConfig { return counterPool },
			Enter: func(*Job) ([]byte, error) { return nil, nil },
		}
	}
	return job
}

var counterPool = []mpool.PoolConfig{{Name: "count", Head: 8}}

// meet joins a job, and checks that exactly the node's ranks have entered by the end of that.
func meet(ctx context.Context, cfg Config) (Modex, error) {
	enter := cfg.Enter
	cfg.Enter = func(job *Job) ([]byte, error) {
		counter(job.Segment).Add(1)
		return enter(job)
	}
	job, err := Join(ctx, cfg)
	if err != nil {
		return nil, err
	}
	if n := counter(job.Segment).Load(); n != int64(len(job.Neighbours)) {
		err = fmt.Errorf("%d ranks have entered, want %d", n, len(job.Neighbours))
	}
	return job.Modex, errors.Join(err, job.Close())
}

func counter(s *mpool.Segment) *atomic.Int64 {
	pool, _ := s.Pool("count")
	return mpool.Head[atomic.Int64](pool).In(s)
}

// An outcome delivers the result of one rank's meeting.
type outcome <-chan error

func arrive(t *testing.T, meetings ...Config) (outcomes []outcome) {
	for _, m := range meetings {
		result := make(chan error, 1)
		go func() {
			_, err := meet(t.Context(), m)
			result <- err
		}()
		outcomes = append(outcomes, result)
	}
	return outcomes
}

func wantSuccess(t *testing.T, outcomes []outcome) {
	t.Helper()
	for i, result := range outcomes {
		if err := <-result; err != nil {
			t.Errorf("arrival %d: %v", i, err)
		}
	}
}

func wantFailure(t *testing.T, outcomes []outcome, kind error, words string) {
	t.Helper()
	for i, result := range outcomes {
		if err := <-result; !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
			t.Errorf("arrival %d: got %v; want %q, saying %q", i, err, kind, words)
		}
	}
}
