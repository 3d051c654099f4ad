package profile

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"
)

// arrivals are when some ranks entered one call, on rank 0's clock.
type arrivals struct {
	first, last, root Time
	lastRank          int64
}

func (a *arrivals) merge(b *arrivals) {
	if a.first, a.root = min(a.first, b.first), max(a.root, b.root); b.last > a.last {
		a.last, a.lastRank = b.last, b.lastRank
	}
}

// A wait is the time that one of this rank's calls spent before the last of the ranks that it needs came.
type wait struct {
	from, to Time
	late     int64
}

// A comparison is a group's calls of one collective, as all its members have made them.
type comparison struct {
	*tree
	rank  int
	own   []sample
	waits []wait // one for each of those
	all   []arrivals
}

// compare has the members of a group compare their samples.
func (g *Group) compare(peers Peers, rank int, common func(Time) Time) (list []*comparison, _ error) {
	t := newTree(peers, g.members, rank)
	// The first member's names count, so that all exchange as many messages even if their calls have differed.
	names, err := t.down([]byte(strings.Join(slices.Sorted(maps.Keys(g.sequences)), " ")))
	if err != nil {
		return nil, err
	}
	for name := range strings.FieldsSeq(string(names)) {
		c := &comparison{tree: t, rank: rank}
		if s := g.sequences[name]; s != nil {
			c.own = s.samples
		}
		seen := make([]arrivals, len(c.own))
		for i, call := range c.own {
			at := common(call.arrival)
			if seen[i] = (arrivals{at, at, math.MinInt64, int64(rank)}); int(call.root) == rank {
				seen[i].root = at
			}
		}
		if c.all, err = combine(t, seen, (*arrivals).merge); err != nil {
			return nil, err
		}
		c.own = c.own[:min(len(c.own), len(c.all))]
		c.findWaits(Blocking(name), common)
		list = append(list, c)
	}
	return list, nil
}

func (c *comparison) findWaits(collective string, common func(Time) Time) {
	fromRoot := collective == "bcast" || strings.HasPrefix(collective, "scatter")
	isPartial := strings.HasSuffix(collective, "scan") || strings.HasPrefix(collective, "neighbor")
	c.waits = make([]wait, len(c.own))
	for i, s := range c.own {
		end, all, isRoot := common(s.end), &c.all[i], int(s.root) == c.rank
		w := wait{end - s.spent, all.last, all.lastRank}
		switch needsAll := s.root < 0 && !isPartial || isRoot && !fromRoot; {
		case fromRoot && !isRoot:
			w.to, w.late = all.root, int64(s.root)
		case !needsAll && w.to > end: // it has finished without that rank
			w.to = w.from
		}
		w.to = max(w.from, min(w.to, end)) // clocks may be a little apart
		c.waits[i] = w
	}
}

// enter notes the waits in their rows.
func (c *comparison) enter(rows []*row) {
	for i, s := range c.own {
		row, w, weight := rows[s.row], c.waits[i], float64(s.weight)
		if row.sampled += weight * time.Duration(s.spent).Seconds(); w.to > w.from {
			row.waited[int(w.late)] += weight * time.Duration(w.to-w.from).Seconds()
		}
	}
}
