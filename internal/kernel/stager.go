package kernel

import "time"

// A Stager copies into memory that another core has read, and will read again.
//
// Which stores are best for that depends on the CPU, and on how far away the reader is: between two AMD core complexes
// ordinary ones can take ten times as long as those that bypass the cache, and inside one they are twice as fast.
// A virtual machine's topology does not tell, and changes as it runs. So a Stager times its copies, and now and then
// tries the other ways again. The zero value is ready.
type Stager struct {
	cost [ways]int // to the writer and the reader together, for a mebibyte, in nanoseconds, as last seen
	due  [ways]int // the bytes until each is tried again
}

const (
	byVectors = iota
	byString
	byStreaming
	ways
)

const (
	worthTiming = 4 << 10
	// After streaming, the reader fetches a mebibyte from memory in about this time.
	fromMemory = int(128 * time.Microsecond)
	// A way that is twice as slow as the best is tried after twice so many times the bytes of the trial.
	patience = 48
)

var epoch = time.Now()

// Copy is the function [Copy].
func (s *Stager) Copy(dst, src []byte) {
	if len(src) < worthTiming {
		Copy(dst, src)
		return
	}
	way, began := s.choose(len(src)), time.Since(epoch)
	switch way {
	case byVectors:
		Copy(dst, src)
	case byString:
		copyString(dst, src)
	default:
		Stream(dst, src)
	}
	s.note(way, len(src), time.Since(epoch)-began)
}

func (s *Stager) best() (best int) {
	for way, cost := range s.cost {
		if cost < s.cost[best] {
			best = way
		}
	}
	return best
}

func (s *Stager) choose(n int) int {
	for way := range s.due {
		if s.due[way] -= n; s.due[way] < 0 {
			return way
		}
	}
	return s.best()
}

func (s *Stager) note(way, n int, took time.Duration) {
	cost := int(took)<<20/n + 1
	if way == byStreaming {
		cost += fromMemory
	} else {
		cost *= 2 // the lines make the same journey back
	}
	if old := s.cost[way]; old > 0 {
		cost = min(cost, 2*old) // one copy may have been interrupted
	}
	s.cost[way] = cost
	best := max(1, s.cost[s.best()])
	s.due[way] = patience * n * min(cost, 16*best) / best
}
