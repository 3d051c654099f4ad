package stall

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/agree"
	"github.com/tutti/tutti/internal/node"
)

// A Reporter is what a rank's watches share.
type Reporter struct {
	Rank   int                   // in the job
	Node   *node.Node            // nil for a rank without shared memory
	HostOf func(rank int) string // for those on other nodes
	After  time.Duration         // a wait is a stall
	Say    func(text string)
}

// A Watch is a wait.Observer that shows a wait to `tutti ps`, and reports it if it stalls.
type Watch struct {
	*Reporter
	Doing     Activity       // but for its peer
	In        *agree.History // if set, Doing is its current call
	Agreement *agree.Watch   // if set, a mismatch that it finds ends the wait
	// Blocked, if set, returns an error if a peer will never end a wait that has lasted for a while.
	Blocked func(peer int) error

	reported bool // in the current wait
}

// aWhile is time enough for a peer's other goroutines, and for what it has already sent.
const aWhile = 100 * time.Millisecond

// Waiting is as in wait.Observer.
func (w *Watch) Waiting(peer int, since time.Time) error {
	if h := w.In; h != nil {
		w.Doing = Activity{Kind: Call, Comm: h.Name, Number: int(h.Count()), Signature: h.Signature, Pending: w.Doing.Pending}
	}
	if w.Doing.Peer = peer; w.Node != nil {
		w.Node.Waiting(w.Doing.Words(), since)
	}
	waited := time.Since(since)
	if !w.reported && waited > w.After {
		w.reported = true
		w.report(w.Doing)
	}
	if w.Blocked != nil && waited > aWhile {
		if err := w.Blocked(peer); err != nil {
			return err
		}
	}
	if w.Agreement == nil {
		return nil
	}
	return w.Agreement.Waiting(waited)
}

// Waited is as in wait.Observer.
func (w *Watch) Waited(since time.Time) {
	if w.reported = false; w.Node != nil {
		w.Node.Waited(since)
	}
	if w.Agreement != nil {
		w.Agreement.Waited()
	}
}

// Describe is as in wait.Observer.
func (w *Watch) Describe(peer int) string {
	w.Doing.Peer = peer
	return w.Doing.String()
}

// report says nothing if a neighbour just has.
func (r *Reporter) report(doing Activity) {
	if r.Node == nil {
		r.Say(fmt.Sprintf("rank %d has waited %v for %v", r.Rank, r.After, doing))
	} else if r.Node.ClaimStall(r.After) {
		r.Say(fmt.Sprintf("rank %d on %s has waited %v for %v%s", r.Rank, r.Node.Host, r.After, doing, r.chainFrom(doing)))
	}
}

// chainFrom says whom the peer of a wait waits for in turn, and so on, as far as this node can see.
func (r *Reporter) chainFrom(first Activity) string {
	const mostNamed = 3
	var links []string
	chain, end, rank, blocked := []int{r.Rank}, "", first.Peer, first.Pending == 0
	for rank >= 0 && end == "" {
		local, here := slices.BinarySearch(r.Node.Ranks, rank)
		switch {
		case slices.Contains(chain, rank) && !blocked: // a rank with a request may yet make other calls
			end = "; the ranks may have started their calls in different orders"
		case slices.Contains(chain, rank):
			end = "; that is a deadlock"
		case !here:
			end = fmt.Sprintf("; rank %d is on another node, %s, where `tutti ps` shows what it does", rank, r.HostOf(rank))
		case r.Node.Status(local).Left:
			end = fmt.Sprintf("; rank %d has finished", rank)
		case r.Node.Status(local).Now == 0:
			end = fmt.Sprintf("; rank %d is not waiting in Tutti, so it computes, is stopped, or waits elsewhere", rank)
		default:
			doing := Of(r.Node.Status(local).Doing)
			links, chain = append(links, fmt.Sprintf("; rank %d waits for %v", rank, doing)), append(chain, rank)
			rank, blocked = doing.Peer, blocked && doing.Pending == 0
		}
	}
	if last := len(links) - 1; last >= mostNamed {
		links = slices.Replace(links, mostNamed-1, last, "; …")
	}
	return strings.Join(links, "") + end
}
