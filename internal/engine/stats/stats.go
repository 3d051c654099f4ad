// Package stats counts a rank's collective calls.
package stats

import (
	"cmp"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
)

// A Counter counts the calls that a rank's program makes, on all its communicators. Any goroutine may use it.
type Counter struct {
	mu      sync.Mutex
	tallies map[string]*tally // by collective
}

type tally struct {
	served, passed, bytes int
	time                  time.Duration // in the calls served
	calls                 map[bucket]int
}

// A bucket holds the calls of up to a power of two of bytes that were passed on for one reason, or served.
type bucket struct {
	why   string
	bytes int
}

// Served notes a call that Tutti has made.
func (s *Counter) Served(collective string, bytes int, took time.Duration) {
	s.count(collective, bytes, "", took)
}

// Passed notes a call that a host has made itself, and why. A nil counter ignores it.
func (s *Counter) Passed(collective string, bytes int, why string) {
	if s != nil {
		s.count(collective, bytes, why, 0)
	}
}

func (s *Counter) count(collective string, bytes int, why string, took time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.tallies[collective]
	if t == nil {
		if t = (&tally{calls: map[bucket]int{}}); s.tallies == nil {
			s.tallies = map[string]*tally{}
		}
		s.tallies[collective] = t
	}
	if why == "" {
		t.served, t.bytes, t.time = t.served+1, t.bytes+bytes, t.time+took
	} else {
		t.passed++
	}
	t.calls[bucket{why, 1 << bits.Len(uint(bytes-1))}]++
}

// Lines returns what TUTTI_STATS prints.
func (s *Counter) Lines() (lines []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, collective := range slices.Sorted(maps.Keys(s.tallies)) {
		t := s.tallies[collective]
		var line strings.Builder
		fmt.Fprintf(&line, "%s served=%d passed=%d bytes=%d", collective, t.served, t.passed, t.bytes)
		buckets := slices.SortedFunc(maps.Keys(t.calls), func(a, b bucket) int {
			return cmp.Or(cmp.Compare(a.why, b.why), cmp.Compare(a.bytes, b.bytes))
		})
		for i, b := range buckets {
			switch {
			case i > 0 && b.why == buckets[i-1].why:
				line.WriteString(",")
			case b.why == "":
				line.WriteString(" sizes=")
			default:
				line.WriteString(" passed_for_" + b.why + "=")
			}
			fmt.Fprintf(&line, "%s:%d", shortSize(b.bytes), t.calls[b])
		}
		lines = append(lines, line.String())
	}
	return lines
}

// shortSize writes a power of two as --sizes reads it.
func shortSize(bytes int) string {
	unit := max(0, bits.Len(uint(bytes))-1) / 10
	return fmt.Sprint(bytes>>(10*unit), []string{"", "K", "M", "G", "T", "P", "E"}[unit])
}

// A Total sums up the calls of one collective that a rank has served.
type Total struct {
	Calls int
	Bytes int
	Time  time.Duration
}

// Totals returns them by collective, or nil for a nil counter.
func (s *Counter) Totals() map[string]Total {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	totals := map[string]Total{}
	for collective, t := range s.tallies {
		totals[collective] = Total{t.served, t.bytes, t.time}
	}
	return totals
}

// Length returns the size under which a call among so many ranks is counted. An alltoallv or an exchange with
// neighbours has no one length, so its longest block stands in.
func Length(call *coll.Call, size int) (bytes int) {
	if call.Kind != coll.Alltoallv && call.Kind != plan.Neighbor {
		return plan.Length(call, size)
	}
	for _, block := range call.Src.Blocks {
		bytes = max(bytes, len(block))
	}
	return bytes
}
