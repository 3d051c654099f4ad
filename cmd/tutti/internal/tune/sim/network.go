package sim

import (
	"slices"

	"github.com/tutti/tutti/internal/plan"
)

// Messages to different peers share a link by taking turns, each with a packet.
const (
	leastPacket = 16 << 10
	mostPackets = 8 // of a message
)

// A segment is a rank's progress through one schedule.
type segment struct {
	*plan.Schedule
	number        int
	started, done plan.Tally
	finished      [plan.Queues][]bool
}

func (n *rank) segment(number int) *segment {
	if n.segments[number] == nil {
		s := &segment{Schedule: n.Schedule(number), number: number}
		for q, moves := range s.Moves {
			s.finished[q] = make([]bool, len(moves))
		}
		n.segments[number] = s
	}
	return n.segments[number]
}

// A link is a node's.
type link struct {
	inbound float64 // when it is next free
	flows   []flow  // what waits to go out, whose turn is first
	sending bool
}

// A flow is the messages from one rank to another.
type flow struct {
	from, to *rank
	sends    []int32
	gone     int // bytes of the first
}

// advance starts all the moves that it can, sends first, as the executor does.
func (r *run) advance(n *rank) {
	s := n.crossing
	for q := range plan.Queues {
		for s.done[q] < s.started[q] && s.finished[q][s.done[q]] {
			s.done[q]++
		}
	}
	for s.canStart(plan.Receives) {
		i := s.started[plan.Receives]
		if s.started[plan.Receives]++; s.done[plan.Receives] == i && s.finished[plan.Receives][i] {
			s.done[plan.Receives]++ // it came early
		}
	}
	for ; s.canStart(plan.Sends); s.started[plan.Sends]++ {
		i := s.started[plan.Sends]
		r.compute(n, r.Overhead, func() { r.post(n, i) })
	}
	if i := s.started[plan.Work]; s.done[plan.Work] == i && s.canStart(plan.Work) {
		s.started[plan.Work]++
		r.compute(n, r.Work*float64(s.Moves[plan.Work][i].To.N), func() { r.finish(n, s, plan.Work, i) })
	}
	if s.done == s.Total() {
		if n.crossing = nil; n.atGate {
			r.loop(n)
		}
	}
}

func (s *segment) canStart(q plan.Queue) bool {
	return int(s.started[q]) < len(s.Moves[q]) && s.done.Reaches(&s.Moves[q][s.started[q]].After)
}

func (r *run) finish(n *rank, s *segment, q plan.Queue, i int32) {
	if s.finished[q][i] = true; s == n.crossing {
		r.advance(n)
	}
}

func (r *run) post(n *rank, send int32) {
	l, peer := &r.links[n.node], &r.ranks[n.crossing.Moves[plan.Sends][send].Peer]
	if i := slices.IndexFunc(l.flows, func(f flow) bool { return f.from == n && f.to == peer }); i >= 0 {
		l.flows[i].sends = append(l.flows[i].sends, send)
	} else {
		l.flows = append(l.flows, flow{from: n, to: peer, sends: []int32{send}})
	}
	if !l.sending {
		r.transmit(l)
	}
}

// transmit puts the next packet on the outbound link. It reaches the peer's link a latency later, and may queue there.
func (r *run) transmit(l *link) {
	if l.sending = len(l.flows) > 0; !l.sending {
		return
	}
	f := l.flows[0]
	send, s, far := f.sends[0], f.from.crossing, &r.links[f.to.node]
	bytes := s.Moves[plan.Sends][send].A.N
	packet := min(bytes-f.gone, max(leastPacket, bytes/mostPackets+1))
	isLast, span := f.gone+packet == bytes, r.Transfer*float64(packet)
	if f.gone += packet; isLast {
		f.sends, f.gone = f.sends[1:], 0
	}
	if l.flows = l.flows[1:]; len(f.sends) > 0 {
		l.flows = append(l.flows, f)
	}
	r.agenda.add(r.now+r.Latency, func() {
		if far.inbound = max(far.inbound, r.now) + span; isLast {
			r.agenda.add(far.inbound, func() {
				r.compute(f.to, r.Overhead, func() { r.finish(f.to, f.to.segment(s.number), plan.Receives, r.match[s.Schedule][send]) })
			})
		}
	})
	r.agenda.add(r.now+span, func() {
		if r.transmit(l); isLast {
			r.finish(f.from, s, plan.Sends, send)
		}
	})
}
