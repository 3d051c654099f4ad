package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tutti/tutti/internal/engine/consensus"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/internal/node/stall"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/transport"
)

var errShrinking = fault.New(fault.ErrBroken, "it is shrinking the communicator")

// Shrink breaks and closes the communicator, and returns one of the members that call it too.
func (c *Comm) Shrink(ctx context.Context) (*Comm, error) {
	switch err := c.Usable(); {
	case c == nil || errors.Is(err, fault.ErrClosed) || errors.Is(err, errBusy):
		return nil, err
	case c.inRequest:
		return nil, errInRequest
	case c.size > 1 && (c.process.Transport == nil || c.process.OverHost):
		return nil, c.process.NoTransport()
	case err == nil:
		_ = c.Fail(errShrinking)
	}
	c.process.Setbacks.Add(1)
	c.process.LetGo(c.id)
	s := &shrinker{Comm: c, ctx: ctx}
	made, err := s.shrink()
	if err == nil {
		made.isWorld, c.isWorld = c.isWorld, false
	} else if s.told > 0 {
		c.process.TellOfShrink(0, 0)
	}
	if errors.Is(err, fault.ErrAborted) && c.size > 1 { // or the others would take this rank for dead, and go on
		c.process.Node.Abort(err)
		c.transport.Forget(c.id|shrinking, err)
	}
	return made, errors.Join(err, c.Release())
}

// checkShrinking returns an error if the awaited rank, or for [network.Any] some member, waits for this one in Shrink.
func (c *core) checkShrinking(awaited int) error {
	if awaited >= 0 {
		return c.process.CheckShrinking(awaited)
	}
	for _, rank := range c.members.All() {
		if err := c.process.CheckShrinking(rank); err != nil {
			return err
		}
	}
	return nil
}

// A shrinker is one rank's part in Shrink.
type shrinker struct {
	*Comm
	ctx    context.Context
	unsent error // why this rank could not send
	told   int   // how many of the ranks that have asked know of this Shrink
}

type survivors = []consensus.Entry[Location]

func (s *shrinker) shrink() (*Comm, error) {
	if errors.Is(s.unusable, fault.ErrAborted) {
		return nil, s.unusable
	}
	agreed, err := consensus.Run(consensus.Config[Location]{
		Rank: s.rank, Size: s.size, Send: s.send, Receive: s.receive, Wait: s.wait,
		// A location that goes unused is never freed, since ranks beyond a cut may have taken it up.
		Value: func(entries survivors) Location {
			members, _ := s.present(entries)
			return locationFor(s.process, members)
		},
	})
	switch {
	case err == nil:
		return s.join(agreed)
	case agreed != nil: // the others may yet go on with this rank among them
		made, _ := s.join(agreed)
		return nil, made.discard(err)
	}
	return nil, err
}

func (s *shrinker) join(entries survivors) (*Comm, error) {
	p := s.process
	if !entries[s.rank].Present {
		return nil, p.Blame(p.Rank, fault.ErrLost, "was cut off from the others, and they have gone on without it")
	}
	members, locations := s.present(entries)
	return form(p, Spec{members, s.transport, s.book}, func(member int) Location { return locations[member] })
}

func (s *shrinker) present(entries survivors) (_ Members, locations []Location) {
	var list ranks.List
	for member, entry := range entries {
		if entry.Present {
			list.Append(s.members.At(member))
			locations = append(locations, entry.Value)
		}
	}
	return MembersOf(s.process, list), locations
}

func (s *shrinker) send(member, tag int, data []byte) *transport.Request {
	request := &transport.Request{Context: s.id | shrinking, Peer: s.members.At(member), Tag: tag, Data: data}
	if err := s.transport.Send(request); err != nil {
		s.unsent = err
	}
	return request
}

func (s *shrinker) receive(member int, data []byte) *transport.Request {
	request := &transport.Request{Context: s.id | shrinking, Peer: s.members.At(member), Tag: network.Any, Data: data}
	s.transport.Receive(request)
	return request
}

func (s *shrinker) wait(member int, request *transport.Request) error {
	if s.unsent != nil {
		return s.unsent
	}
	p, g, rank, policy := s.process, s.group, s.members.At(member), s.polling
	local, near := slices.BinarySearch(g.Ranks, rank)
	policy.Observer = &stall.Watch{Reporter: &p.Stalls, Doing: stall.Activity{Kind: stall.Shrink, Comm: s.history.Name, Number: int(s.id)}}
	err := policy.Until(s.ctx, g.Mail(g.Rank), func() bool { s.transport.Poll(); return request.Done.Load() }, func() error {
		s.told = p.TellOfShrink(s.id, s.told)
		if near && p.OverShm && g.Departed(slices.Index(g.Members, local)) {
			return cmp.Or(g.Aborted(), consensus.ErrGone)
		}
		return g.Aborted()
	}, func() int { return rank })
	switch {
	case err != nil || request.Err == nil:
		return err
	case errors.Is(request.Err, fault.ErrDescriptors), errors.Is(request.Err, fault.ErrAborted): // neither is a death
		return request.Err
	}
	return cmp.Or(g.Aborted(), consensus.ErrGone)
}
