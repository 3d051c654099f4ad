package engine

import (
	"slices"
	"time"

	"github.com/tutti/tutti/internal/plan/executor"
	"github.com/tutti/tutti/internal/wait"
)

// With these a host makes a call without waiting in it, as MPI's requests need. The host keeps them in order.

// A Look asks why a request does not get on. The zero value asks nothing.
type Look struct {
	Pending int           // how many requests the rank has
	Waited  time.Duration // since this one last got on
}

// InCall reports whether Advance has begun the Call, and not ended it.
func (c *Comm) InCall() bool { return c.part != noPart }

// Advance does all that it can of the Call without waiting. It must be called again unless that is done, or has failed.
func (c *Comm) Advance(look Look) (done, moved bool, err error) {
	begins, before := !c.InCall(), c.executor.Position()
	c.unusable, err = errBusy, executor.ErrPanicked
	defer func() {
		if moved = begins || before != c.executor.Position(); moved || done || err != nil {
			c.stopDiagnosing()
		}
		if done || err != nil {
			c.conclude(&err)
		}
	}()
	if done, err = c.advance(); done || err != nil || look.Pending == 0 || before != c.executor.Position() {
		return done, moved, err
	}
	awaited, err := c.executor.Check()
	if err == nil && c.SpansNodes() {
		err = c.checkNeighbours()
	}
	if err = c.diagnose(look, awaited, err); err != nil {
		// A peer may have done its part just before it failed.
		if done, last := c.advance(); done || last != nil || before != c.executor.Position() {
			return done, moved, last
		}
	}
	return false, moved, err
}

func (c *Comm) advance() (done bool, err error) {
	for {
		if c.InCall() {
			if done, err := c.executor.Advance(); !done {
				return false, err
			}
		}
		if started, err := c.startPart(false); !started {
			return err == nil, err
		}
	}
}

// diagnose does for a request what a long wait does for a blocking call, given what a check has found. It also nudges
// the rank that the request waits for, which may be blocked in its host.
func (c *Comm) diagnose(look Look, awaited int, found error) error {
	const showsAfter = 20 * time.Millisecond // until then the rank is more likely to compute than to wait
	node := c.process.Node
	if neighbour, here := slices.BinarySearch(node.Ranks, awaited); here {
		node.Nudged(neighbour).Ring()
	}
	if found != nil || look.Waited < showsAfter {
		return found
	}
	if c.diagnosed.IsZero() {
		c.diagnosed = time.Now().Add(-look.Waited)
	}
	c.stalls.Doing.Pending = look.Pending
	return c.stalls.Waiting(awaited, c.diagnosed)
}

func (c *Comm) stopDiagnosing() {
	if !c.diagnosed.IsZero() {
		c.stalls.Waited(c.diagnosed)
		c.diagnosed, c.stalls.Doing.Pending = time.Time{}, 0
	}
}

// Attend has work run in the background whenever this rank is nudged, as [wait.Attend] does.
func (c *Comm) Attend(work func() wait.Outcome) (stop func()) {
	return wait.Attend(c.process.Node.Nudged(c.process.Node.Rank), work)
}

// Nudge nudges this rank.
func (c *Comm) Nudge() { c.process.Node.Nudged(c.process.Node.Rank).Ring() }
