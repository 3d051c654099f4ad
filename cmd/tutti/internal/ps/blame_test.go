package ps

import (
	"fmt"
	"testing"
)

func TestARankIsBlamedOnlyWhereTheWaitsLeadToIt(t *testing.T) {
	waits := func(rank, peer int, seconds float64) Rank {
		return Rank{Rank: rank, Peer: &peer, Waiting: seconds, Waited: 9}
	}
	for name, c := range map[string]struct {
		nodes [][]Rank
		want  string
	}{
		"a chain across nodes":   {[][]Rank{{waits(0, 1, 5)}, {{Rank: 2, Outside: true}, waits(1, 2, 5)}}, "2: 2 ranks wait for it"},
		"a short wait":           {[][]Rank{{waits(0, 1, 0.1)}, {{Rank: 2, Outside: true}, waits(1, 2, 0.1)}}, ""},
		"a peer between waits":   {[][]Rank{{waits(0, 2, 5)}, {{Rank: 2}, waits(1, 2, 5)}}, ""},
		"a circle":               {[][]Rank{{waits(0, 1, 5)}, {waits(1, 2, 5), waits(2, 0, 5)}}, ""},
		"a peer that is unseen":  {[][]Rank{{waits(0, 2, 5), {Rank: 1, Outside: true}}}, ""},
		"short waits, on a node": {[][]Rank{{waits(0, 2, 0.1), waits(1, 2, 0.1), {Rank: 2}}}, "2: it waits far less than the others"},
	} {
		var parts []Job
		for _, ranks := range c.nodes {
			parts = append(parts, Job{ID: "a", Nodes: 1, Size: 3, Seconds: 10, Ranks: ranks})
		}
		jobs, got := Judge(append(parts, Job{ID: "b", Nodes: 1, Size: 3, Ranks: []Rank{{Rank: 2, Outside: true}}})), ""
		for _, r := range append(jobs[0].Ranks, jobs[1].Ranks...) {
			if r.Straggler != "" {
				got += fmt.Sprint(r.Rank, ": ", r.Straggler)
			}
		}
		if len(jobs) != 2 || got != c.want {
			t.Errorf("%s: %d jobs, with %q; want %q", name, len(jobs), got, c.want)
		}
	}
}
