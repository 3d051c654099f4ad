package engine

import (
	"github.com/tutti/tutti/internal/engine/process"
	"github.com/tutti/tutti/internal/fault"
)

// locationFor returns an empty location unless this rank is the first member on its node.
func locationFor(p *process.Process, m Members) (own Location) {
	if _, neighbours := m.here(p); neighbours[0] == p.Node.Rank {
		own, _ = Allocate(p, len(neighbours)) // all members learn of a failure from the location
		own.Place(p, neighbours)
	}
	return own
}

// form makes a communicator, given the location from the first member on each node.
func form(p *process.Process, spec Spec, locationFrom func(member int) Location) (*Comm, error) {
	node, neighbours := spec.here(p)
	l, worst, lacks := locationFrom(spec.layout.Nodes[node].At(0)), 0, nothing
	for _, its := range spec.layout.Nodes {
		if first := its.At(0); locationFrom(first).lacks > lacks {
			worst, lacks = spec.members.At(first), locationFrom(first).lacks
		}
	}
	if l.ID, l.lacks = locationFrom(0).ID, lacks; lacks == nothing {
		return Join(p, l, spec), nil
	}
	var own Location
	if neighbours[0] == p.Node.Rank {
		own = l
	}
	p.Space.Free(own.board, len(neighbours))
	if lacks == noGroup || spec.Transport == nil {
		p.Node.Free(own.group, len(neighbours))
		return nil, p.Blame(worst, fault.ErrNoMemory,
			"found no shared memory for another communicator; close some, or raise TUTTI_SHM_PER_RANK")
	}
	if worst == p.Rank && p.Host == nil {
		p.FellBack.Do(func() {
			p.Say(process.Warning, "shared memory on %s has no room for more communicators, so new ones send messages, which is slower "+
				"and may round sums differently; close some, or raise TUTTI_SHM_PER_RANK", p.Node.Host)
		})
	}
	return Join(p, l, spec), nil
}
