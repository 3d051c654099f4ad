package plan

// A Queue is one of a schedule's three lists, which a rank works through side by side, each in its own order.
type Queue uint8

// The queues.
const (
	Sends Queue = iota
	Receives
	Work // reductions and copies
	Queues
)

// Lookahead bounds how far the queues drift apart: a move starts only when all those are done that the algorithm
// gave this many moves before it. So it also bounds the requests in flight, and the search for a move's conflicts.
const Lookahead = 32

// A Tally counts moves from the start of each queue.
type Tally [Queues]int32

// Reaches reports whether t counts all that u does.
func (t *Tally) Reaches(u *Tally) bool {
	return t[Sends] >= u[Sends] && t[Receives] >= u[Receives] && t[Work] >= u[Work]
}

// A Move sends A, receives into To, copies A into To or, if B is not empty, sets To to A op B.
type Move struct {
	To, A, B Span
	Peer     int32 // a rank of the communicator
	After    Tally // what must be done before it starts
}

// conflicts reports whether one of two moves writes memory that the other uses.
func (m *Move) conflicts(n *Move) bool {
	return m.To.Overlaps(n.To) || m.To.Overlaps(n.A) || m.To.Overlaps(n.B) || n.To.Overlaps(m.A) || n.To.Overlaps(m.B)
}

// A Schedule is one rank's part in a collective by messages.
type Schedule struct {
	Moves          [Queues][]Move
	Length         int // of all queues together
	Scratch, Inbox int // the bytes that it needs of these areas
}

// Total counts its moves.
func (s *Schedule) Total() Tally {
	return Tally{int32(len(s.Moves[Sends])), int32(len(s.Moves[Receives])), int32(len(s.Moves[Work]))}
}

// Reset empties the schedule, and keeps its memory for the next.
func (s *Schedule) Reset() {
	for q := range s.Moves {
		s.Moves[q] = s.Moves[q][:0]
	}
	s.Length, s.Scratch, s.Inbox = 0, 0, 0
}

// Add appends a move, which then also waits for the earlier ones that it conflicts with.
func (s *Schedule) Add(q Queue, next *Move) {
	for other, moves := range s.Moves {
		if Queue(other) == q && q != Receives {
			continue // sends only read, and work is done one move at a time
		}
		for i := int32(len(moves)); i > next.After[other]; i-- {
			if next.conflicts(&moves[i-1]) {
				next.After[other] = i
			}
		}
	}
	s.Moves[q] = append(s.Moves[q], *next)
	s.Length++
	s.cover(next.To)
	s.cover(next.A)
}

func (s *Schedule) cover(used Span) {
	switch used.Area {
	case Scratch:
		s.Scratch = max(s.Scratch, used.End())
	case Inbox:
		s.Inbox = max(s.Inbox, used.End())
	}
}
