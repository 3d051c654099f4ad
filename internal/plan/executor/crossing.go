package executor

import (
	"github.com/tutti/tutti/internal/agree"
	"github.com/tutti/tutti/internal/kernel"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/transport"
)

// longWork is the length of a reduction or copy after which the transport is likely to have something to do.
const longWork = 32 << 10

// A crossing runs a plan's schedules. It starts the moves of each queue in order, and counts them as done in order.
type crossing struct {
	*Executor
	isReady func() bool // ready, bound once

	// The current segment.
	schedule      *plan.Schedule
	held          []byte
	sig           agree.Signature
	started, done plan.Tally
	left          int // moves that are not done

	requests [plan.Work][plan.Lookahead]transport.Request // of sends and of receives, by their numbers
}

func newCrossing(e *Executor) *crossing {
	n := &crossing{Executor: e}
	n.isReady = n.ready
	return n
}

func (n *crossing) start(segment int) error {
	n.schedule, n.held = n.plan.Schedule(segment), n.areas[plan.Held][segment%plan.HeldSegments*n.plan.SegmentBytes:]
	n.sig, n.started, n.done, n.left = n.cfg.History.Signature, plan.Tally{}, plan.Tally{}, n.schedule.Length
	n.sig.What |= uint64(n.plan.Digest)
	return n.run()
}

func (n *crossing) bytes(s plan.Span) []byte {
	if s.Area == plan.Held {
		return n.held[s.At:s.End()]
	}
	return n.areas[s.Area][s.At:s.End()]
}

func (n *crossing) request(q plan.Queue, i int32) *transport.Request {
	return &n.requests[q][uint32(i)%plan.Lookahead]
}

// run goes on until every queue is empty or must wait. Sends come first, because a peer is waiting for them, and work
// comes last and a move at a time, so that the network is kept busy meanwhile.
func (n *crossing) run() error {
	for {
		if err := n.retire(); err != nil || n.left == 0 {
			return err
		}
		for s := n.nextMove(plan.Sends); s != nil; s = n.nextMove(plan.Sends) {
			if err := n.cfg.Transport.Send(n.open(plan.Sends, s.Peer, s.A)); err != nil {
				return err
			}
		}
		for s := n.nextMove(plan.Receives); s != nil; s = n.nextMove(plan.Receives) {
			n.cfg.Transport.Receive(n.open(plan.Receives, s.Peer, s.To))
		}
		if s := n.nextMove(plan.Work); s != nil {
			n.perform(s)
		} else if !n.canRetire() {
			return n.checkAhead()
		}
	}
}

// nextMove returns a queue's next move, if that can start.
func (n *crossing) nextMove(q plan.Queue) *plan.Move {
	if moves, i := n.schedule.Moves[q], int(n.started[q]); i < len(moves) && n.done.Reaches(&moves[i].After) {
		return &moves[i]
	}
	return nil
}

// open returns the request for a queue's next move. A receive too is given the label, as the one to expect.
func (n *crossing) open(q plan.Queue, peer int32, data plan.Span) *transport.Request {
	r := n.request(q, n.started[q])
	n.started[q]++
	*r = transport.Request{}
	r.Context, r.Peer, r.Data = n.cfg.Context, n.cfg.Members.At(int(peer)), n.bytes(data)
	sig := n.signature(data.N)
	r.Label[0], r.Label[1] = sig.Extent, sig.What
	return r
}

// signature returns that of a message of so many bytes.
func (n *crossing) signature(bytes int) agree.Signature {
	sig := n.sig
	sig.Concern(bytes)
	return sig
}

func signatureOf(r *transport.Request) agree.Signature {
	return agree.Signature{Extent: r.Label[0], What: r.Label[1]}
}

func (n *crossing) perform(s *plan.Move) {
	if s.B.N > 0 {
		plan.Apply(n.op, n.bytes(s.To), n.bytes(s.A), n.bytes(s.B))
	} else {
		kernel.Copy(n.bytes(s.To), n.bytes(s.A))
	}
	n.started[plan.Work]++
	n.done[plan.Work]++
	n.left--
	if s.To.N >= longWork && n.started != n.done {
		n.cfg.Transport.Poll()
	}
}

// retire counts the oldest requests as done, as far as they are.
func (n *crossing) retire() error {
	for q := range plan.Work {
		for ; n.oldestIsDone(q); n.done[q]++ {
			r := n.request(q, n.done[q])
			if n.failed(q, r) {
				return n.failure(q, n.done[q])
			}
			r.Data = nil
			n.left--
		}
	}
	return nil
}

func (n *crossing) canRetire() bool {
	return n.oldestIsDone(plan.Receives) || n.oldestIsDone(plan.Sends)
}

func (n *crossing) oldestIsDone(q plan.Queue) bool {
	return n.done[q] < n.started[q] && n.request(q, n.done[q]).Done.Load()
}

// failed reports whether a request that is done has gone wrong.
func (n *crossing) failed(q plan.Queue, r *transport.Request) bool {
	return r.Err != nil || q == plan.Receives && (r.Length != len(r.Data) || signatureOf(r) != n.signature(len(r.Data)))
}

// checkAhead looks for a failure behind the oldest requests, for it may be the reason why those never end.
func (n *crossing) checkAhead() error {
	for q := range plan.Work {
		for i := n.done[q] + 1; i < n.started[q]; i++ {
			if r := n.request(q, i); r.Done.Load() && n.failed(q, r) {
				return n.failure(q, i)
			}
		}
	}
	return nil
}

func (n *crossing) failure(q plan.Queue, i int32) error {
	r := n.request(q, i)
	if r.Err != nil {
		return r.Err
	}
	peer, history := n.peer(q, i), n.cfg.History
	ours, theirs := n.signature(len(r.Data)), signatureOf(r)
	switch {
	case !ours.Agrees(theirs):
		return history.Mismatch(peer, ours, theirs)
	case ours != theirs:
		return history.Fault(peer, "ranks %d and %d chose different algorithms for %v; all ranks must have the same rules",
			history.Rank, peer, ours)
	}
	return history.Fault(peer, "rank %d sent %d B, where rank %d expected %d B for %v; the counts differ",
		peer, r.Length, history.Rank, len(r.Data), ours)
}

// peer returns the rank in the job that a move concerns. A request in flight is not ours to read.
func (n *crossing) peer(q plan.Queue, i int32) int {
	return n.cfg.Members.At(int(n.schedule.Moves[q][i].Peer))
}

// ready polls the transport, and reports whether run has anything to do.
func (n *crossing) ready() bool {
	n.cfg.Transport.Poll()
	return n.canRetire() || n.checkAhead() != nil
}

// Needs appends those of the current call, the receives first. It leaves out later moves, since their peers may have
// done their part and left.
func (e *Executor) Needs(needs []agree.Need) []agree.Need {
	if !e.isCrossing() {
		return needs
	}
	return e.crossing.needs(needs)
}

func (n *crossing) needs(needs []agree.Need) []agree.Need {
	for _, q := range [...]plan.Queue{plan.Receives, plan.Sends} {
		for i := n.done[q]; i < n.started[q]; i++ {
			if !n.request(q, i).Done.Load() {
				needs = append(needs, agree.Need{Rank: n.peer(q, i), Receiving: q == plan.Receives})
			}
		}
	}
	return needs
}
