package verify

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/agree"
	"github.com/tutti/tutti/internal/board"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/node"
	"github.com/tutti/tutti/internal/plan/executor"
	"github.com/tutti/tutti/internal/plan/planner"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/mpool"
	"github.com/tutti/tutti/transport"
)

// A network joins modules in memory. A send lasts until its receive is posted and the receiver polls, unless it is eager.
type network struct {
	eager     bool
	unlabeled bool                  // as a host's transport is
	carry     func(to, from []byte) // in the place of copy

	mu      sync.Mutex
	ports   []port
	modules []*module
}

// A port is a rank's transport.
type port struct {
	*network
	rank     int
	arrived  []envelope
	expected []*transport.Request
}

type envelope struct {
	from int
	*transport.Request
}

// Ranks in the job differ from those in the communicator, so that mixing them up shows.
const firstMember = 100

// A module is one rank's planner and executor.
type module struct {
	*planner.Planner
	*executor.Executor
	history *agree.History
	cfg     planner.Config
}

func newModule(cfg planner.Config, port *board.Port, history *agree.History, over transport.Transport) *module {
	m := &module{Planner: planner.New(cfg), history: history, cfg: cfg}
	m.Executor = executor.New(executor.Config{
		Port: port, LongestCached: 1 << 18, History: history,
		Transport: over, Members: ranks.Spaced(firstMember, 1, cfg.Layout.Size), Await: m.yieldUntil,
	})
	return m
}

func (m *module) start(call *coll.Call) error {
	m.history.Add(call, false)
	return m.Start(&m.For(call).Plan, call)
}

func (m *module) run(ctx context.Context, call *coll.Call) error {
	if err := m.start(call); err != nil {
		return err
	}
	return m.Finish(ctx)
}

func historyOf(rank, size int) *agree.History {
	return &agree.History{Record: new(agree.Record), Rank: firstMember + rank, Size: size, Blame: blame}
}

// join makes the modules of a job. Each node has a board on the heap.
func (n *network) join(cfg planner.Config) *network {
	n.ports, n.modules = make([]port, cfg.Layout.Size), make([]*module, cfg.Layout.Size)
	for _, its := range cfg.Layout.Nodes {
		joinBoard := newBoard(its)
		for index, rank := range its.All() {
			n.ports[rank], cfg.Rank, cfg.Depth = port{network: n, rank: firstMember + rank}, rank, 128
			cfg.SingleCopy = false
			history := historyOf(rank, cfg.Layout.Size)
			n.modules[rank] = newModule(cfg, joinBoard(index, history), history, &n.ports[rank])
		}
	}
	return n
}

func newBoard(members ranks.List) (join func(index int, history *agree.History) *board.Port) {
	size, cfg := members.Len(), board.Config{BoardBytes: 1 << 16, StagingBytes: 1 << 20}
	if size == 1 {
		return func(int, *agree.History) *board.Port { return nil }
	}
	segment := must(mpool.Create(mpool.Config{Backings: []string{"heap"}, Pools: append(cfg.Pools(size), node.Pool(size, 1<<16))}))
	nodes, spaces := make([]*node.Node, size), make([]*board.Space, size)
	for i := range size {
		nodes[i] = must(node.Enter(node.Config{Segment: segment, Rank: i, Ranks: members.Ints(), Goroutines: true}))
		spaces[i] = must(board.Open(nodes[i], cfg))
	}
	group, b := must(nodes[0].Allocate(size)), must(spaces[0].Allocate(size))
	return func(i int, history *agree.History) *board.Port {
		nodes[i].Settle()
		return spaces[i].Join(nodes[i].Join(group, ranks.UpTo(size).Ints(), i), b, history)
	}
}

func (n *network) close() {
	for _, m := range n.modules {
		m.Close()
	}
}

func (m *module) yieldUntil(ctx context.Context, ready func() bool) error {
	for !ready() {
		if runtime.Gosched(); ctx.Err() != nil {
			return fmt.Errorf("%w while waiting for %v", ctx.Err(), m.Needs(nil))
		}
	}
	return nil
}

func blame(rank int, kind error, format string, args ...any) error {
	return &fault.RankError{Rank: rank, Host: "here", Err: fault.New(kind, format, args...)}
}

func (p *port) Send(r *transport.Request) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	to, m := &p.ports[r.Peer-firstMember], envelope{p.rank, r}
	if p.eager {
		m.Request = &transport.Request{Data: slices.Clone(r.Data), Label: r.Label}
		r.Done.Store(true)
	}
	to.arrived = append(to.arrived, m)
	return nil
}

func (p *port) Receive(r *transport.Request) { p.expected = append(p.expected, r) }

func (*port) Forget(uint64, error) {}

func (p *port) Poll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.expected = slices.DeleteFunc(p.expected, func(r *transport.Request) bool {
		i := slices.IndexFunc(p.arrived, func(m envelope) bool { return m.from == r.Peer })
		if i >= 0 {
			p.deliver(r, p.arrived[i].Request)
			p.arrived = slices.Delete(p.arrived, i, i+1)
		}
		return i >= 0
	})
}

func (n *network) deliver(receive, send *transport.Request) {
	if receive.Length = len(send.Data); !n.unlabeled {
		receive.Label = send.Label
	}
	if n.carry != nil {
		n.carry(receive.Data, send.Data)
	} else if len(send.Data) <= len(receive.Data) {
		copy(receive.Data, send.Data)
	}
	send.Done.Store(true)
	receive.Done.Store(true)
}

var errStuck = errors.New("the call does not end")

// drive makes a call on all ranks from one goroutine, and returns the first error.
func (n *network) drive(calls ...*coll.Call) error {
	for rank, m := range n.modules {
		if err := m.start(calls[rank]); err != nil {
			return err
		}
	}
	for range 100_000 {
		all := true
		for _, m := range n.modules {
			done, err := m.Advance()
			if err != nil {
				return err
			}
			all = all && done
		}
		if all {
			return nil
		}
	}
	return errStuck
}

// run makes a call with a goroutine for each rank.
func (n *network) run(ctx context.Context, calls ...*coll.Call) error {
	errs := make([]error, len(calls))
	var all sync.WaitGroup
	for rank, m := range n.modules {
		all.Go(func() { errs[rank] = m.run(ctx, calls[rank]) })
	}
	all.Wait()
	return errors.Join(errs...)
}
