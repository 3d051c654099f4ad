package tuned

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/agree"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/node/stall"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/plan/executor"
	"github.com/tutti/tutti/internal/plan/module"
	"github.com/tutti/tutti/internal/plan/planner"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/internal/wait"
	"github.com/tutti/tutti/transport"
)

// A Config describes one rank's side of a group.
type Config struct {
	Transport  transport.Transport // whose peers are the ranks from 0 to Size-1
	Context    uint64              // of the module's messages; nothing else may use it on the transport
	Rank, Size int
	// Rules come before those of [Component], and must be the same on all ranks. A zero Range covers all calls.
	Rules  []coll.Rule
	Logger *slog.Logger // for stalls; nil means slog's default
}

// New returns a module that sends messages. It waits for no other rank.
//
// The module notices a message of another call than its own, and a request that fails. Only the transport can tell that
// a rank has died or given up. If it does not, a call that needs that rank waits until its context ends.
func New(cfg Config) (coll.Module, error) {
	rules, err := module.Compile[plan.NetworkComponent](component{}, cfg.Rules)
	if err = cmp.Or(module.CheckRank(cfg.Rank, cfg.Size, math.MaxInt32), err); err == nil && cfg.Transport == nil {
		err = fault.Argument("Transport is nil")
	}
	if err != nil {
		return nil, fmt.Errorf("tutti: tuned: %w", err)
	}

	m := &module.Module{
		History: module.NewHistory(cfg.Rank, cfg.Size, ""),
		Planner: planner.New(planner.Config{Layout: ranks.Even(cfg.Size, cfg.Size), Rank: cfg.Rank, Rules: &planner.Rules{Network: rules}}),
	}
	m.Watch = &stall.Watch{Reporter: &stall.Reporter{Rank: cfg.Rank, After: config.UsualStall, Say: module.Warner(cfg.Logger)}, In: m.History}
	forgotten := false
	m.Fail = func(cause error) {
		if !forgotten {
			cfg.Transport.Forget(cfg.Context, cause)
		}
		forgotten = true
	}
	m.Release = func() error { m.Fail(nil); return nil }
	m.Executor = executor.New(executor.Config{
		History: m.History, LongestCached: math.MaxInt,
		Transport: cfg.Transport, Context: cfg.Context, Members: ranks.UpTo(cfg.Size), Await: poller(m),
	})
	return m, nil
}

// poller returns how a module waits for its messages. No bell tells of them, so its naps are short.
func poller(m *module.Module) func(context.Context, func() bool) error {
	var (
		bell  wait.Bell
		needs []agree.Need
	)
	policy := wait.Policy{Costly: true, Attentive: true, Observer: m.Watch}
	return func(ctx context.Context, ready func() bool) error {
		return policy.Until(ctx, &bell, ready, func() error { return nil }, func() int {
			needs = m.Executor.Needs(needs[:0])
			return agree.FirstNeeded(needs)
		})
	}
}
