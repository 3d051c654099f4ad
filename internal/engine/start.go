package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/tutti/tutti/internal/bootstrap"
	"github.com/tutti/tutti/internal/coll"
	"github.com/tutti/tutti/internal/coll/board"
	"github.com/tutti/tutti/internal/mpool"
	"github.com/tutti/tutti/internal/node"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/internal/rules"
	"github.com/tutti/tutti/internal/transport/shm"
)

// seeds are the tickets of the communicators that come before any can be exchanged. They are the head of a pool,
// which the node's leader writes as it enters.
type seeds struct{ world, neighbours ticket }

const seedPool = "world"

// Their ids, which are below any that a founder makes.
const (
	worldID = iota + 1
	neighboursID
	leadersID
	fabricsID // and two for each

	lastOwnID = 64
)

// shares divides a rank's shared memory among the pools. What is left over covers their heads and bitmaps.
func (p *process) shares(ranks int) (control, messages int, collectives board.Config) {
	const mostForLanes = 5 << 19
	perRank := p.cfg.Settings.ShmPerRank
	overhead := 56<<10 + perRank/512 + 8*ranks
	lanes, control := min(perRank/8*5, mostForLanes), perRank/9
	if p.uses("shm") {
		lanes, messages = min(perRank/2, mostForLanes), perRank/7
	} else if p.cfg.Host != nil {
		control = perRank / 16 // a communicator without a board goes to the host, and needs none
	}
	return control, messages, board.Config{LaneBytes: lanes, BoardBytes: perRank - lanes - control - messages - overhead, Hosted: p.cfg.Host != nil}
}

func (p *process) layout(ranks int) mpool.Config {
	control, messages, collectives := p.shares(ranks)
	cfg := mpool.Config{Pools: append(collectives.Pools(ranks),
		mpool.PoolConfig{Name: seedPool, Head: int(unsafe.Sizeof(seeds{}))}, node.Pool(ranks, ranks*control))}
	if p.uses("shm") {
		cfg.Pools = append(cfg.Pools, shm.Pool(ranks, ranks*messages))
	}
	for _, backing := range p.cfg.Settings.Backings {
		cfg.Backings = append(cfg.Backings, mpool.Backing(backing))
	}
	return cfg
}

func newProcess(cfg Config) (p *process, err error) {
	p = &process{cfg: cfg}
	if cfg.Settings.Stats || cfg.Counting {
		p.stats = new(stats)
	}
	p.holds.Store(1)
	forced, err := rules.Force(cfg.Settings.Algorithms)
	if err == nil {
		p.book, err = rules.New(forced)
	}
	return p, err
}

// Start joins the job and returns its world.
func Start(ctx context.Context, cfg Config) (*Comm, error) {
	world, err := start(ctx, cfg)
	if err != nil {
		err = fmt.Errorf("tutti: rank %d cannot start: %w", cfg.Rank, err)
		if launcher, ok := cfg.Launcher.(bootstrap.Supervisor); ok {
			cfg.say(fatal, "%v", err)
			abortJob(launcher)
		}
	}
	return world, err
}

func start(ctx context.Context, cfg Config) (*Comm, error) {
	p, err := newProcess(cfg)
	if err != nil {
		return nil, err
	}
	meeting := cfg.Meeting(cfg.Settings)
	meeting.Stalled, meeting.Goroutines, meeting.Layout = p.reportStall, cfg.Goroutines, p.layout
	meeting.Enter = func(place bootstrap.Place) ([]byte, error) { return p.enter(ctx, place) }
	modex, err := bootstrap.Meet(ctx, meeting)
	if err != nil {
		if p.network != nil {
			err = errors.Join(err, p.closeNetwork())
		}
		return nil, err
	}

	if p.settle(); p.node.Rank == 0 {
		p.space.Place(p.seeds.world.board, ranks.UpTo(p.node.Size).Ints())
	}
	neighbours := p.join(p.seeds.neighbours, draft{roster{ranks.Of(p.node.Ranks...), ranks.Even(p.node.Size, 1)}, nil, p.book})
	world, err := p.connect(ctx, neighbours, modex)
	if err != nil {
		p.failed, _ = true, neighbours.fail(err)
	}
	return world, errors.Join(err, neighbours.Close())
}

// connect finishes what the node's ranks can settle among themselves, and returns the world.
func (p *process) connect(ctx context.Context, neighbours *Comm, modex bootstrap.Modex) (*Comm, error) {
	if err := neighbours.agreeOnSingleCopy(ctx); err != nil {
		return nil, err
	}
	modex, err := neighbours.share(ctx, modex)
	if err != nil {
		return nil, err
	}
	records, err := modex.Records()
	if err != nil {
		return nil, err
	}
	p.learn(records)
	if p.network != nil {
		if err := p.connectNodes(ctx, neighbours, records); err != nil {
			return nil, err
		}
	}
	world := p.world()
	if err := world.followFirstRank(ctx); err != nil {
		return nil, errors.Join(err, world.close())
	}
	p.announce(len(modex))
	return world.asWorld(), nil
}

// share returns the bytes of the communicator's rank 0.
func (c *Comm) share(ctx context.Context, data []byte) ([]byte, error) {
	length := []int{len(data)}
	if err := c.runOwn(ctx, coll.Call{Kind: coll.Bcast, Dst: coll.Buffer{Bytes: Bytes(length)}}); err != nil || length[0] == 0 {
		return nil, err
	}
	var scratch mpool.Scratch
	room, err := scratch.Reserve(length[0])
	if err != nil {
		return nil, err
	}
	copy(room, data)
	if err := c.runOwn(ctx, coll.Call{Kind: coll.Bcast, Dst: coll.Buffer{Bytes: room}}); err != nil {
		return nil, err // and the transport may still be reading
	}
	defer scratch.Free()
	return slices.Clone(room), nil
}

// StartOnHeap returns the worlds of cfg.Size ranks that are goroutines of one node. They share a segment on the heap,
// where the race detector follows every hand-over, and have no network.
func StartOnHeap(cfg Config) ([]*Comm, error) {
	cfg.Goroutines = true
	place := bootstrap.Place{Ranks: ranks.UpTo(cfg.Size).Ints()}
	processes, worlds := make([]*process, cfg.Size), make([]*Comm, cfg.Size)
	for cfg.Rank = range processes {
		p, err := newProcess(cfg)
		if err == nil {
			p.book, err = readRuling(cfg.Settings).book(p.book)
		}
		if err == nil && cfg.Rank == 0 {
			layout := p.layout(cfg.Size)
			layout.Backings = []mpool.Backing{mpool.Heap}
			place.Segment, err = mpool.Create(layout)
		}
		if err == nil {
			err = p.enterNode(place)
		}
		if err != nil {
			return nil, err
		}
		processes[cfg.Rank] = p
	}
	for rank, p := range processes {
		p.settle()
		p.learn([]bootstrap.Record{{Ranks: ranks.UpTo(cfg.Size), Host: p.node.Host}})
		p.announce(0)
		worlds[rank] = p.world().asWorld()
	}
	return worlds, nil
}

// enter returns the leader's endpoint.
func (p *process) enter(ctx context.Context, place bootstrap.Place) ([]byte, error) {
	if err := p.enterNode(place); err != nil {
		return nil, err
	}
	return p.openNetwork(ctx, place)
}

func (p *process) enterNode(place bootstrap.Place) (err error) {
	ranks := len(place.Ranks)
	p.node, err = node.Enter(node.Config{
		Segment: place.Segment, Ranks: place.Ranks, Rank: slices.Index(place.Ranks, p.cfg.Rank),
		Host: p.cfg.Identity.Host(p.cfg.Settings), Goroutines: p.cfg.Goroutines, JobSize: p.cfg.Size,
	})
	if err != nil {
		return err
	}
	_, messages, collectives := p.shares(ranks)
	if p.space, err = board.Open(p.node, collectives); err != nil {
		return err
	}
	if p.uses("shm") {
		if p.near, err = shm.Open(p.node, place.Ranks, messages); err != nil {
			return err
		}
		p.transport = p.near
	}
	pool, err := place.Segment.Pool(seedPool)
	if err != nil {
		return err
	}
	if p.seeds = mpool.Head[seeds](pool).In(place.Segment); p.node.Rank == 0 {
		var world, neighbours error
		p.seeds.world, world = p.found(ranks)
		p.seeds.neighbours, neighbours = p.found(ranks)
		p.seeds.world.id, p.seeds.neighbours.id = worldID, neighboursID
		err = cmp.Or(world, neighbours)
	}
	return err
}

// settle sets how the rank waits, once all have entered.
func (p *process) settle() {
	p.node.Settle()
	policy, host := &p.node.Policy, p.cfg.Host
	policy.Attentive, policy.Guest, policy.Restless, policy.Progress = p.network != nil, host != nil, false, nil
	if p.transport != nil {
		policy.Progress = p.transport.Drain
	}
	p.background = *policy
	p.background.Guest = false
	if drain := policy.Progress; host != nil && host.Progress != nil {
		policy.Restless = true
		policy.Progress = func() bool {
			host.Progress()
			return drain != nil && drain()
		}
	}
}

func (p *process) learn(records []bootstrap.Record) {
	nodes := make([]ranks.List, len(records))
	p.hosts = make([]string, len(records))
	for i, record := range records {
		nodes[i], p.hosts[i] = record.Ranks, record.Host
	}
	p.nodes = ranks.NewLayout(nodes)
}

func (p *process) world() *Comm {
	var wire Wire
	if p.cfg.Host != nil {
		wire = p.cfg.Host.Wire
	}
	return p.join(p.seeds.world, draft{p.rosterOf(ranks.UpTo(p.cfg.Size)), p.wireOr(wire), p.book})
}

func (c *Comm) asWorld() *Comm {
	c.isWorld, c.ledger.Name = true, 0
	return c
}
