package engine

import (
	"context"
	"slices"
	"unsafe"

	"github.com/tutti/tutti/internal/agree"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/kernel/element"
	"github.com/tutti/tutti/internal/launcher"
	"github.com/tutti/tutti/internal/node"
	"github.com/tutti/tutti/internal/node/stall"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/transport"
)

// With these a host makes communicators of its own ranks.

// CheckRanks returns an error unless the list is one that [Comm.Form] can take.
func (c *Comm) CheckRanks(members ranks.List) error {
	p := c.process
	if members.Len() == p.Size && members.IsSpaced(0, 1) {
		return nil
	}
	sorted := members.Ints()
	slices.Sort(sorted)
	if sorted[0] < 0 || sorted[len(sorted)-1] >= p.Size || len(slices.Compact(sorted)) < members.Len() || members.Index(p.Rank) < 0 {
		return fault.Argument("the ranks must differ, be from 0 to %d, and include this one", p.Size-1)
	}
	return nil
}

// AwaitMembers waits until some ranks of the job have all come to [Comm.Form] a communicator, which arrived learns from the
// host. Unlike the host's own wait, it shows in `tutti ps`, reports a stall, and fails if a rank on this node has gone.
func (c *Comm) AwaitMembers(members ranks.List, arrived func() bool) error {
	p := c.process
	_, neighbours := MembersOf(p, members).here(p)
	policy, missing := p.Node.Policy, -1
	policy.Costly, policy.Observer = true, &stall.Watch{Reporter: &p.Stalls, Doing: stall.Activity{Kind: stall.FirstCall, Number: members.Len()}}
	return policy.Until(context.Background(), p.Node.Mail(p.Node.Rank), arrived, func() error {
		i := slices.IndexFunc(neighbours, func(rank int) bool {
			s := p.Node.Status(rank)
			return rank != p.Node.Rank && (s.Now == 0 || stall.Of(s.Doing).Kind != stall.FirstCall)
		})
		if missing = -1; i < 0 {
			return nil
		}
		s := p.Node.Status(neighbours[i])
		switch missing = s.Rank; {
		case s.Left:
			return p.Blame(s.Rank, fault.ErrLost, "has finished, while others wait for it in the first collective call on a "+
				"communicator of %d ranks; all ranks must make the same calls in the same order", members.Len())
		case !s.Alive:
			return p.Node.Died(neighbours[i])
		}
		return nil
	}, func() int { return missing })
}

// Form makes a communicator of some ranks of the job, which all call it. They need not be c's, and c may be in use.
// Combine spans those ranks. The transport is the host's for the new communicator, if it has any.
func (c *Comm) Form(list ranks.List, combine launcher.Combine, hostTransport transport.Transport) (*Comm, error) {
	p := c.process
	m := MembersOf(p, list)
	locations := make([]Location, len(m.layout.Nodes))
	locations[m.layout.Node(list.Index(p.Rank))] = locationFor(p, m)
	if err := combine(element.Bytes(locations), launcher.Max); err != nil {
		return nil, err // others may have joined, so what lies at the location stays
	}
	return form(p, Spec{m, p.TransportOr(hostTransport), c.book}, func(first int) Location { return locations[m.layout.Node(first)] })
}

// ErrApart is Meet's error for ranks that are not on one node.
var ErrApart = fault.Argument("the ranks are on several nodes")

// Meet is Form for ranks on one node, and waits for none of them. They all give a key as for [node.Node.Meet].
// An ErrNoMemory comes on all of them.
func (c *Comm) Meet(list ranks.List, key uint64) (*Comm, error) {
	p := c.process
	m := MembersOf(p, list)
	if len(m.layout.Nodes) > 1 {
		return nil, ErrApart
	}
	_, neighbours := m.here(p)
	asLocation := func(news *node.News) *Location { return (*Location)(unsafe.Pointer(news)) }
	const _ = unsafe.Sizeof(node.News{}) - unsafe.Sizeof(Location{})
	watch := &stall.Watch{Reporter: &p.Stalls, Doing: stall.Activity{Kind: stall.FirstCall, Number: list.Len()}}
	news, err := p.Node.Meet(neighbours, key, watch, func() (news node.News) {
		l, err := Allocate(p, len(neighbours))
		if *asLocation(&news) = l; err == nil {
			l.Place(p, neighbours)
		} else {
			p.Node.Free(l.group, len(neighbours))
		}
		return news
	})
	switch l := *asLocation(&news); {
	case err != nil:
		return nil, err
	case l.lacks != nothing:
		return nil, fault.New(fault.ErrNoMemory, "shared memory has no room for another communicator")
	default:
		return Join(p, l, Spec{Members: m, Rules: c.book}), nil
	}
}

// NameForHost gives a communicator from Form or Meet the name by which errors call it.
func (c *Comm) NameForHost(isWorld, isOfRequest bool) {
	if isWorld {
		c.history.Name = 0
	}
	if isOfRequest {
		c.history.Name |= agree.Persistent
	}
}

// IsFirstLikeTheWorld is for a host that has its own handle for the world, and does not say which that is.
func (c *Comm) IsFirstLikeTheWorld() bool {
	return c.layout == c.process.Nodes && !c.process.NamedWorld.Swap(true)
}
