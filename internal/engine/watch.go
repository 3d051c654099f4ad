package engine

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/tutti/tutti/internal/activity"
	"github.com/tutti/tutti/internal/coll"
	"github.com/tutti/tutti/internal/coll/executor"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/node"
	"github.com/tutti/tutti/internal/transport"
)

// A rank checks the signature of every message that it takes. That leaves ranks that disagree and take none: each
// waits for a message that the other never sends, or both only send. So a rank that has waited long, or closes, pins
// a notice of its call for its neighbours and reads theirs; and it sends one to those on other nodes that it waits for.
// In any cycle of waiting ranks, one then sees a call that differs from its own, or a rank that has gone past it.

const (
	firstNotice = 20 * time.Millisecond // into a wait; later ones come ever more rarely, down to
	lastNotice  = time.Second
)

// A callWatch is the vigil over a communicator's collectives.
type callWatch struct {
	vigil
	*core
	needs  []executor.Need
	looked time.Duration // how far into the wait notices were last compared
}

// await waits for a collective's messages.
func (c *core) await(ctx context.Context, ready func() bool) error {
	w := &c.watch
	return c.polling.Until(ctx, c.group.Mail(c.group.Rank), ready, func() error {
		w.needs = c.executor.Needs(w.needs[:0])
		return c.checkNeighbours(func(rank int) bool {
			return slices.ContainsFunc(w.needs, func(n executor.Need) bool { return n.Rank == rank })
		})
	}, func() int {
		if len(w.needs) == 0 {
			return transport.Any
		}
		return w.needs[0].Rank
	})
}

func (w *callWatch) Waiting(peer int, since time.Time) error {
	l := &w.ledger
	w.doing = activity.Activity{Kind: activity.Call, Comm: l.Name, Number: int(l.Count()), Signature: l.Signature}
	err, waited := w.vigil.Waiting(peer, since), time.Since(since)
	if waited-w.looked < min(max(w.looked/2, firstNotice), lastNotice) {
		return err
	}
	w.looked = waited
	return w.compareNotices()
}

func (w *callWatch) Waited(since time.Time) {
	w.looked = 0
	w.vigil.Waited(since)
}

func (w *callWatch) compareNotices() error {
	p, l := w.core.process, &w.ledger
	var ahead []int // ranks that have sent all that they will for this call
	for rank, theirs := range w.pinned(false) {
		if err := l.Compare(rank, theirs.Notice); err != nil {
			return err
		}
		if theirs.Number > l.Number && p.uses("shm") {
			ahead = append(ahead, rank)
		}
	}
	for rank, theirs := range p.notices.take(w.id) {
		if err := l.Compare(rank, theirs); err != nil {
			return err
		}
		if theirs.Number > l.Number {
			ahead = append(ahead, rank)
		} else if theirs.Number < l.Number {
			w.tell(rank)
		}
	}
	if w.needs = w.executor.Needs(w.needs[:0]); len(w.needs) == 0 {
		return nil
	}
	w.wire.Poll()
	w.needs = w.executor.Needs(w.needs[:0])
	for _, need := range w.needs {
		if need.Receiving && slices.Contains(ahead, need.Rank) {
			return l.Skipped(need.Rank)
		}
		if _, near := slices.BinarySearch(p.node.Ranks, need.Rank); p.network != nil && (!near || !p.uses("shm")) {
			w.tell(need.Rank)
		}
	}
	return nil
}

func (c *core) tell(rank int) {
	l := &c.ledger
	c.process.network.Tell(transport.Notice{Context: c.id | collectives, Peer: rank, Number: l.Number, Label: [2]uint64{l.Extent, l.What}})
}

type pinnedNotice struct {
	coll.Notice
	final bool // its rank has closed
}

// pinned pins this rank's notice, and then yields those of the others by their ranks in the job.
// Of two ranks that do so at once, one at least sees the other's.
func (c *core) pinned(final bool) iter.Seq2[int, pinnedNotice] {
	return func(yield func(int, pinnedNotice) bool) {
		g, own := c.group, node.Words{c.ledger.Number, c.ledger.Extent, c.ledger.What}
		if final {
			own[3] = 1
		}
		g.Pin(own)
		for member := range g.Members {
			if member == g.Self {
				continue
			}
			w, ok := g.Pinned(member)
			n := coll.Notice{Number: w[0], Signature: coll.Signature{Extent: w[1], What: w[2]}}
			if ok && !yield(g.JobRank(member), pinnedNotice{n, w[3] != 0}) {
				return
			}
		}
	}
}

// lastLook returns a mismatch that this rank's calls have not, because it only sent.
func (c *Comm) lastLook() (err error) {
	if c.group.Failed() {
		if err := c.group.Check(nil); errors.Is(err, fault.ErrMismatch) {
			return c.fail(err)
		}
		return nil
	}
	l := &c.ledger
	for rank, theirs := range c.pinned(true) {
		if err = cmp.Or(err, l.Compare(rank, theirs.Notice)); err == nil && theirs.final && theirs.Number != l.Number {
			err = l.Unmatched(rank, theirs.Signature, theirs.Number > l.Number)
		}
	}
	if err != nil {
		return c.fail(err)
	}
	if p := c.process; p.network != nil && c.SpansNodes() {
		p.notices.remember(c.id, l)
		p.network.Drain()
	}
	return nil
}
