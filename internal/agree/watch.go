package agree

import (
	"cmp"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/internal/node"
)

// A Watch catches the ranks that disagree and take none of each other's messages: each waits for one that the other
// never sends, or both only send.
//
// A rank that has waited long, or closes, publishes a notice of its call for its neighbours, and reads theirs. It also
// sends one to those on other nodes that it waits for. In any cycle of waiting ranks, one then sees a call that differs
// from its own, or a rank that has gone past it.
type Watch struct {
	History *History
	Group   *node.Group

	// The rest is for a communicator that sends messages.
	Needs   func() []Need // polls the transport, and returns what the current call still waits for
	OverShm bool          // messages to neighbours have arrived once they are sent
	Network network.Network
	Inbox   *Inbox // of that network
	Context uint64

	looked time.Duration // how far into the wait notices were last compared
}

// A Need is a request in flight.
type Need struct {
	Rank      int // in the job
	Receiving bool
}

// FirstNeeded returns the rank that a call is said to wait for.
func FirstNeeded(needs []Need) int {
	if len(needs) == 0 {
		return network.Any
	}
	return needs[0].Rank
}

const (
	firstNotice = 20 * time.Millisecond // into a wait; later ones come ever more rarely, down to
	lastNotice  = time.Second
)

// Waiting is called again and again in a long wait. It returns a mismatch, if it finds one.
func (w *Watch) Waiting(waited time.Duration) error {
	if waited-w.looked < min(max(w.looked/2, firstNotice), lastNotice) {
		return nil
	}
	w.looked = waited
	return w.compareNotices()
}

// Waited is called at the end of a wait.
func (w *Watch) Waited() { w.looked = 0 }

func (w *Watch) compareNotices() error {
	h := w.History
	var ahead []int // ranks that have sent all that they will for this call
	for rank, theirs := range w.swapWithNeighbours(false) {
		if err := h.Compare(rank, theirs.Notice); err != nil {
			return err
		}
		if theirs.Number > h.Number && w.OverShm {
			ahead = append(ahead, rank)
		}
	}
	if w.Needs == nil {
		return nil
	}
	for rank, theirs := range w.Inbox.take(w.Context) {
		if err := h.Compare(rank, theirs); err != nil {
			return err
		}
		if theirs.Number > h.Number {
			ahead = append(ahead, rank)
		} else if theirs.Number < h.Number {
			w.tell(rank)
		}
	}
	for _, need := range w.Needs() {
		if need.Receiving && slices.Contains(ahead, need.Rank) {
			return h.Skipped(need.Rank)
		}
		if _, near := slices.BinarySearch(w.Group.Ranks, need.Rank); w.Network != nil && (!near || !w.OverShm) {
			w.tell(need.Rank)
		}
	}
	return nil
}

func (w *Watch) tell(rank int) {
	h := w.History
	w.Network.Tell(network.Notice{Context: w.Context, Peer: rank, Number: h.Number, Label: [2]uint64{h.Extent, h.What}})
}

type neighboursNotice struct {
	Notice
	final bool // its rank has closed
}

// swapWithNeighbours publishes this rank's notice, and then yields those of the others by their ranks in the job.
// Of two ranks that do so at once, one at least sees the other's.
func (w *Watch) swapWithNeighbours(final bool) iter.Seq2[int, neighboursNotice] {
	return func(yield func(int, neighboursNotice) bool) {
		g, own := w.Group, node.Words{w.History.Number, w.History.Extent, w.History.What}
		if final {
			own[3] = 1
		}
		g.PublishNotice(own)
		for member := range g.Members {
			if member == g.Self {
				continue
			}
			words, ok := g.NoticeOf(member)
			n := Notice{Number: words[0], Signature: Signature{Extent: words[1], What: words[2]}}
			if ok && !yield(g.JobRank(member), neighboursNotice{n, words[3] != 0}) {
				return
			}
		}
	}
}

// LastLook is for a rank that closes. It returns a mismatch that the rank's calls have not, because it only sent.
func (w *Watch) LastLook() (err error) {
	if w.Group.Failed() {
		if err := w.Group.Check(nil); errors.Is(err, fault.ErrMismatch) {
			return err
		}
		return nil
	}
	h := w.History
	for rank, theirs := range w.swapWithNeighbours(true) {
		if err = cmp.Or(err, h.Compare(rank, theirs.Notice)); err == nil && theirs.final && theirs.Number != h.Number {
			err = h.Unmatched(rank, theirs.Signature, theirs.Number > h.Number)
		}
	}
	if err == nil && w.Network != nil && len(w.Group.Members) < h.Size {
		w.Inbox.remember(w.Context, h)
		w.Network.Drain()
	}
	return err
}
