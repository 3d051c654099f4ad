package startup

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unsafe"

	"github.com/tutti/tutti/bootstrap"
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/engine/process"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/kernel"
	"github.com/tutti/tutti/internal/kernel/element"
	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/internal/network/builtin"
	"github.com/tutti/tutti/internal/network/netselect"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/transport"
)

// openNetwork starts to listen, if any message may need that, and returns the endpoint for the node's record.
func (s *starter) openNetwork(ctx context.Context, job *bootstrap.Job) (endpoint []byte, err error) {
	oneNode := len(job.Neighbours) == s.Size
	named := s.Uses("tcp") || slices.ContainsFunc(builtin.Fabrics, func(f network.Fabric) bool { return s.Uses(f.Name) })
	switch {
	case s.OverHost, oneNode && (s.OverShm || !named):
		return nil, nil
	case !named:
		return nil, fault.Argument("the job has several nodes, but TUTTI_TRANSPORT=%s has no transport between nodes; add tcp",
			strings.Join(s.Settings.Transports, ","))
	}
	s.Network, endpoint, err = netselect.Open(ctx, netselect.Config{
		Settings: s.Settings, Rank: s.Rank, Size: s.Size, Host: s.Node.Host, Secret: job.Secret,
		IP:    s.Networks(s.Settings, oneNode || s.OneMachine),
		Heard: s.Hear, Wake: s.Node.Mail(s.Node.Rank).Ring, Warn: func(text string) { s.Say(process.Warning, "%s", text) },
	})
	if err == nil {
		s.useNetwork()
	}
	return endpoint, err
}

// useNetwork has the network carry messages, beside shared memory if that is on.
func (s *starter) useNetwork() {
	if s.Transport = s.Network.Network; s.shm != nil {
		s.Transport = network.Join(s.shm, s.Node.Ranks, s.Network.Network)
	}
}

// connectNodes tells every rank where all others listen, and settles on a transport.
func (s *starter) connectNodes(ctx context.Context, neighbours *engine.Comm, records []bootstrap.Record) (err error) {
	if err := s.Network.LocateLeaders(s.Nodes, records); err != nil {
		return err
	}
	all := &throughLeaders{starter: s, neighbours: neighbours}
	if neighbours.Rank() == 0 && len(records) > 1 {
		all.leaders = s.joinLeaders(leadersID, s.Network.Network)
		defer func() { err = errors.Join(err, all.leaders.Close()) }()
	}
	if err = s.Network.Connect(ctx, all, networksID); err == nil && s.Network.OnFabric() {
		s.useNetwork()
		s.settle()
	}
	return err
}

func (s *starter) joinLeaders(id uint64, over transport.Transport) *engine.Comm {
	var leaders ranks.List
	for _, its := range s.Nodes.Nodes {
		leaders.Append(its.At(0))
	}
	return engine.Join(s.Process, engine.Location{ID: id}, s.spec(leaders, over))
}

func (s *starter) spec(members ranks.List, over transport.Transport) engine.Spec {
	return engine.Spec{Members: engine.MembersOf(s.Process, members), Transport: over, Rules: s.book}
}

// throughLeaders is a [netselect.Ranks].
type throughLeaders struct {
	*starter
	neighbours *engine.Comm
	leaders    *engine.Comm // nil on other ranks, and on one node
}

func (t *throughLeaders) Leads() bool { return t.leaders != nil }

func (t *throughLeaders) Domains() []int {
	domains := make([]int, t.Node.Size)
	for rank := range domains {
		domains[rank] = int(t.Node.Domain(rank).NUMA)
	}
	return domains
}

func (t *throughLeaders) Probe(ctx context.Context, over network.Network, id uint64) error {
	c := t.joinLeaders(id, over)
	return errors.Join(c.RunOwn(ctx, coll.Call{Kind: coll.Barrier}), c.Close())
}

func (t *throughLeaders) Merge(ctx context.Context, words []uint16) error {
	or, err := coll.NewOp("bor", "uint16")
	if err != nil {
		return err
	}
	return t.allreduce(ctx, element.Bytes(words), or)
}

func (t *throughLeaders) First(ctx context.Context, text string) (string, error) {
	type statement struct {
		rank, length int
		text         [2000]byte
	}
	s := []statement{{rank: t.Rank}}
	s[0].length = copy(s[0].text[:], text)
	err := t.allreduce(ctx, element.Bytes(s), coll.Op{Size: int(unsafe.Sizeof(s[0])), Func: kernel.Of(func(a, b statement) statement {
		if a.length == 0 || b.length > 0 && b.rank < a.rank {
			return b
		}
		return a
	})})
	return string(s[0].text[:s[0].length]), err
}

func (t *throughLeaders) allreduce(ctx context.Context, data []byte, op coll.Op) error {
	all := coll.Buffer{Bytes: data}
	call := coll.Call{Kind: coll.Allreduce, InPlace: true, Dst: all, Src: all, Op: op}
	err := t.neighbours.RunOwn(ctx, call)
	if err == nil && t.leaders != nil {
		err = t.leaders.RunOwn(ctx, call)
	}
	if err != nil {
		return err
	}
	return t.neighbours.RunOwn(ctx, coll.Call{Kind: coll.Bcast, Dst: all})
}
