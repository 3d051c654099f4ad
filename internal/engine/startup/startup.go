// Package startup takes a rank from its launcher to the communicator of all ranks.
package startup

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tutti/tutti/bootstrap"
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/engine/process"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/launcher"
	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/internal/network/netselect"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/internal/rules"
	"github.com/tutti/tutti/mpool"
	"github.com/tutti/tutti/transport"
)

// A starter is a rank that has no world yet.
type starter struct {
	*process.Process
	book  *rules.Book       // without the rules file
	first *firstLocations   // in the segment
	shm   network.Transport // nil unless it is on
}

// The ids of the communicators that start-up makes.
const (
	worldID = iota + 1
	neighboursID
	leadersID
	profileID
	networksID // and netselect.MostIDs in all

	_ uint = engine.ReservedIDs - networksID - netselect.MostIDs
)

func newStarter(cfg process.Config) (*starter, error) {
	s := &starter{Process: process.New(cfg)}
	forced, err := rules.Force(cfg.Settings.Algorithms)
	if err == nil {
		s.book, err = rules.New(forced)
	}
	return s, err
}

// Join joins the job and returns its world.
func Join(ctx context.Context, cfg process.Config) (*engine.Comm, error) {
	world, err := join(ctx, cfg)
	if err != nil {
		err = fmt.Errorf("tutti: rank %d cannot start: %w", cfg.Rank, err)
		if supervisor, ok := cfg.Launcher.(launcher.Supervisor); ok {
			cfg.Say(process.Fatal, "%v", err)
			process.AbortJob(supervisor)
		}
	}
	return world, err
}

func join(ctx context.Context, cfg process.Config) (*engine.Comm, error) {
	s, err := newStarter(cfg)
	if err != nil {
		return nil, err
	}
	job, err := bootstrap.Join(ctx, bootstrap.Config{
		Launcher: &launcher.Launched{Launcher: cfg.Launcher, ID: cfg.Identity, Settings: cfg.Settings, Stalled: s.ReportStall},
		Pools:    s.pools, Terms: cfg.Settings.Agreed, Goroutines: cfg.Goroutines,
		Enter: func(job *bootstrap.Job) (endpoint []byte, err error) {
			if err := s.enterNode(job.Segment, job.Neighbours, job.Secret); err != nil {
				return nil, err
			}
			return s.openNetwork(ctx, job)
		},
		Undo: s.CloseNetwork,
	})
	if err != nil {
		return nil, err
	}

	if s.settle(); job.NodeRank == 0 {
		s.first.world.Place(s.Process, ranks.UpTo(s.Node.Size).Ints())
	}
	neighbours := engine.Join(s.Process, s.first.neighbours, engine.Spec{Members: engine.Neighbours(s.Process), Rules: s.book})
	ctx, cancel := s.withDeadline(ctx)
	defer cancel()
	world, err := s.connect(ctx, neighbours, job.Modex)
	if err == nil {
		if err = s.finish(ctx, world, neighbours); err != nil {
			world, err = nil, errors.Join(world.Fail(err), world.Release())
		}
	}
	if errors.Is(err, context.DeadlineExceeded) && errors.Is(context.Cause(ctx), errTooSlow) {
		err = fault.New(fault.ErrLost, "%v; %v", err, errTooSlow)
	}
	if err != nil {
		s.FailedToStart, _ = true, neighbours.Fail(err)
	}
	return world, errors.Join(err, neighbours.Close())
}

var errTooSlow = errors.New("that rank is stopped or very slow (TUTTI_START_TIMEOUT sets the wait)")

// withDeadline bounds what follows the meeting. A host's context has its own patience, and no channel to derive from.
func (s *starter) withDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	if s.Host != nil {
		return ctx, func() {}
	}
	patience := cmp.Or(s.Settings.StartTimeout, config.UsualStart)
	if s.Network != nil {
		patience += netselect.Patience(s.Settings)
	}
	return context.WithTimeoutCause(ctx, patience, errTooSlow)
}

// finish returns when no neighbour is in a call on the world. One that still was would fail if this rank broke that.
func (s *starter) finish(ctx context.Context, world, neighbours *engine.Comm) error {
	if s.Settings.Profile != "" {
		if err := s.beginProfile(ctx, world); err != nil {
			return err
		}
	}
	return neighbours.RunOwn(ctx, coll.Call{Kind: coll.Barrier})
}

// connect finishes what the node's ranks can settle among themselves, and returns the world.
func (s *starter) connect(ctx context.Context, neighbours *engine.Comm, modex bootstrap.Modex) (*engine.Comm, error) {
	if err := s.agreeOnSingleCopy(ctx, neighbours); err != nil {
		return nil, err
	}
	modex, err := share(ctx, neighbours, modex)
	if err != nil {
		return nil, err
	}
	records, err := modex.Records()
	if err != nil {
		return nil, err
	}
	s.learn(records)
	if s.Network != nil {
		if err := s.connectNodes(ctx, neighbours, records); err != nil {
			return nil, err
		}
	}
	world := s.joinAll(s.first.world)
	if err := s.followFirstRank(ctx, world); err != nil {
		return nil, errors.Join(err, world.Release())
	}
	s.announce(len(modex))
	return world.AsWorld(), nil
}

// OnHeap returns the worlds of cfg.Size ranks that are goroutines of one node. They share a segment on the heap,
// where the race detector follows every hand-over, and have no network.
func OnHeap(cfg process.Config) ([]*engine.Comm, error) {
	cfg.Goroutines = true
	var segment *mpool.Segment
	all, starters, worlds := ranks.UpTo(cfg.Size), make([]*starter, cfg.Size), make([]*engine.Comm, cfg.Size)
	for cfg.Rank = range starters {
		s, err := newStarter(cfg)
		if err == nil {
			s.book, err = readRulesFile(cfg.Settings).book(s.book)
		}
		if err == nil && cfg.Rank == 0 {
			segment, err = mpool.Create(mpool.Config{Backings: []string{"heap"}, Pools: s.pools(cfg.Size)})
		}
		if err == nil {
			err = s.enterNode(segment, all.Ints(), nil)
		}
		if err != nil {
			return nil, err
		}
		starters[cfg.Rank] = s
	}
	for rank, s := range starters {
		s.settle()
		s.learn([]bootstrap.Record{{Ranks: all.Values, Host: s.Node.Host}})
		s.announce(0)
		worlds[rank] = s.joinAll(s.first.world).AsWorld()
	}
	return worlds, nil
}

func (s *starter) learn(records []bootstrap.Record) {
	nodes := make([]ranks.List, len(records))
	s.Hosts = make([]string, len(records))
	for i, record := range records {
		nodes[i], s.Hosts[i] = ranks.Collect(record.Ranks), record.Host
	}
	s.Nodes = ranks.NewLayout(nodes)
}

// joinAll returns a communicator of all ranks.
func (s *starter) joinAll(l engine.Location) *engine.Comm {
	var hostTransport transport.Transport
	if s.Host != nil {
		hostTransport = s.Host.Transport
	}
	return engine.Join(s.Process, l, s.spec(ranks.UpTo(s.Size), s.TransportOr(hostTransport)))
}
