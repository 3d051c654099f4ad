package engine

import (
	"context"
	"slices"

	"github.com/tutti/tutti/internal/activity"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/ranks"
)

// Muster waits until some ranks of the job have all come to [Comm.Form] a communicator, which arrived learns from the
// host. Unlike the host's own wait, it shows in `tutti ps`, reports a stall, and fails if a rank on this node has gone.
func (c *Comm) Muster(members ranks.List, arrived func() bool) error {
	p := c.process
	_, neighbours := p.neighboursIn(p.rosterOf(members))
	policy, missing := p.node.Policy, -1
	policy.Costly, policy.Observer = true, &vigil{process: p, doing: activity.Activity{Kind: activity.Muster, Number: members.Len()}}
	return policy.Until(context.Background(), p.node.Mail(p.node.Rank), arrived, func() error {
		i := slices.IndexFunc(neighbours, func(rank int) bool {
			s := p.node.Status(rank)
			return rank != p.node.Rank && (s.Now == 0 || activity.Of(s.Doing).Kind != activity.Muster)
		})
		if missing = -1; i < 0 {
			return nil
		}
		s := p.node.Status(neighbours[i])
		switch missing = s.Rank; {
		case s.Left:
			return p.blame(s.Rank, fault.ErrLost, "has finished, while others wait for it in the first collective call on a "+
				"communicator of %d ranks; all ranks must make the same calls in the same order", members.Len())
		case !s.Alive:
			return p.node.Died(neighbours[i])
		}
		return nil
	}, func() int { return missing })
}
