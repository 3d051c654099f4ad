package sm

import (
	"context"
	"fmt"
	"hash/fnv"
	"log/slog"
	"math"
	"os"
	"slices"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/agree"
	"github.com/tutti/tutti/internal/board"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/node"
	"github.com/tutti/tutti/internal/node/stall"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/plan/executor"
	"github.com/tutti/tutti/internal/plan/module"
	"github.com/tutti/tutti/internal/plan/planner"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/mpool"
)

// A Config describes one rank's side of a group.
type Config struct {
	// Segment has the [Pools] for Size ranks. They serve one group, once. Close the segment after the module.
	Segment    *mpool.Segment
	Rank, Size int // on the node; the ranks have a process each, or all have the same
	// Rules come before those of [Component], and must be the same on all ranks. A zero Range covers all calls.
	Rules  []coll.Rule
	Logger *slog.Logger // for stalls; nil means slog's default
}

// The shared memory of each rank.
const controlBytes = 8 << 10

var boardConfig = board.Config{BoardBytes: 64 << 10, StagingBytes: board.MostStaging}

// Pools returns those that a segment needs for a group of so many ranks. They come to 2.6 MiB for each rank, of which
// only what is used takes memory. Append your own, if you like.
func Pools(ranks int) []mpool.PoolConfig {
	return append(boardConfig.Pools(ranks), node.Pool(ranks, ranks*controlBytes), rendezvousPool(ranks))
}

// New returns a module that uses only shared memory. It waits for the other ranks to call it, for a minute at most.
//
// A call fails, and says why, if a rank that it needs has died, has closed its module or has made another call.
func New(ctx context.Context, cfg Config) (coll.Module, error) {
	m, err := newModule(ctx, cfg)
	if err != nil {
		return nil, fmt.Errorf("tutti: sm: %w", err)
	}
	return m, nil
}

func newModule(ctx context.Context, cfg Config) (*module.Module, error) {
	if err := module.CheckRank(cfg.Rank, cfg.Size, math.MaxUint16); err != nil {
		return nil, err
	}
	if cfg.Segment == nil {
		return nil, fault.Argument("Segment is nil; bootstrap.Join and mpool.Create make one")
	}
	rules, err := module.Compile[plan.NodeComponent](component{}, cfg.Rules)
	if err != nil {
		giveUp(cfg.Segment, cfg.Rank, cfg.Size)
		return nil, err
	}
	host, _ := os.Hostname() // messages do without
	group, space, b, err := enter(ctx, node.Config{
		Segment: cfg.Segment, Ranks: ranks.UpTo(cfg.Size).Ints(), Rank: cfg.Rank, JobSize: cfg.Size, Host: host, Goroutines: cfg.Segment.Descriptor() < 0,
	}, digestOf(rules))
	if err != nil {
		return nil, err
	}

	history := module.NewHistory(cfg.Rank, cfg.Size, host)
	agreement := &agree.Watch{History: history, Group: group}
	reporter := &stall.Reporter{Rank: cfg.Rank, Node: group.Node, After: config.UsualStall, Say: module.Warner(cfg.Logger)}
	watch := &stall.Watch{Reporter: reporter, In: history, Agreement: agreement}
	group.Policy.Observer = watch

	var port *board.Port
	if cfg.Size > 1 {
		port = space.Join(group, b, history)
	}
	planning := planner.Config{Layout: ranks.Even(cfg.Size, 1), Rank: cfg.Rank, Rules: &planner.Rules{Node: rules}}
	planning.Node = board.NodeOf(group, port)
	return &module.Module{
		Usable:  func() bool { return cfg.Segment.Size() > 0 },
		History: history, Planner: planner.New(planning), Watch: watch, Fail: group.Fail,
		Executor: executor.New(executor.Config{Port: port, LongestCached: space.LongestCached(), History: history, Members: ranks.UpTo(cfg.Size)}),
		Release: func() error {
			err := agreement.LastLook()
			if err != nil {
				group.Fail(err)
			}
			if port != nil {
				port.Close()
			}
			group.Close()
			group.Leave()
			space.Close()
			return err
		},
	}, nil
}

func digestOf(rules *plan.Table[plan.NodeComponent]) uint64 {
	digest := fnv.New64a()
	for _, row := range slices.Concat(rules.Rows[:]...) {
		fmt.Fprintln(digest, row.Kind, row.Ranks, row.Bytes, row.Algorithm, row.Crowded)
	}
	return digest.Sum64()
}
