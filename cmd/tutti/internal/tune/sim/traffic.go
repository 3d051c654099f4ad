package sim

import (
	"math"

	"github.com/tutti/tutti/internal/plan"
)

// Traffic counts what a call moves through shared memory.
type Traffic struct {
	Reads          int // of another rank's message, by all ranks
	MostPeers      int // that one rank reads from
	LeastPiece     int // the bytes of the shortest read
	Bytes          int // that are read,
	BetweenSockets int // and those of them from another socket
}

// Traffic returns the call's.
func (c *Call) Traffic() Traffic {
	t := Traffic{LeastPiece: math.MaxInt}
	for rank, p := range c.plans {
		_, index := c.Layout.Place(rank)
		peers := map[int32]bool{}
		for _, s := range p.Loop {
			if s.Verb != plan.Take && s.Verb != plan.Fetch {
				continue
			}
			peers[s.Peer] = true
			for round := range s.Rounds() {
				n, _ := s.In(round)
				t.Reads, t.LeastPiece, t.Bytes = t.Reads+1, min(t.LeastPiece, n), t.Bytes+n
				if between(c.Domain(index), c.Domain(int(s.Peer))) == otherSocket {
					t.BetweenSockets += n
				}
			}
		}
		t.MostPeers = max(t.MostPeers, len(peers))
	}
	return t
}
