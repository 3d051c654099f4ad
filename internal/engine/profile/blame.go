package profile

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

// A rank may be late only because it has waited for another. The blame then goes to that one, and so on.

const (
	worthTracing = Time(100 * time.Microsecond)
	mostLinks    = 3 // of such a chain
)

// excuses are the waits that made a call's last rank, and its root, late.
type excuses struct{ last, root wait }

func (e *excuses) merge(other *excuses) {
	e.last, e.root = cmp.Or(e.last, other.last), cmp.Or(e.root, other.root)
}

// passBlame is for all of a rank's comparisons, in the order in which all ranks have made theirs.
func passBlame(list []*comparison) error {
	var long []*wait // by their ends
	for _, c := range list {
		for i := range c.waits {
			if w := &c.waits[i]; w.to-w.from >= worthTracing {
				long = append(long, w)
			}
		}
	}
	slices.SortFunc(long, func(a, b *wait) int { return cmp.Compare(a.to, b.to) })
	// excuse returns the last long wait before an arrival, if that ended after the call's first.
	excuse := func(first, arrival Time) wait {
		if i := sort.Search(len(long), func(i int) bool { return long[i].to > arrival }); i > 0 && long[i-1].to > first {
			return *long[i-1]
		}
		return wait{}
	}
	for range mostLinks - 1 {
		for _, c := range list {
			if err := c.passBlame(excuse); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *comparison) passBlame(excuse func(first, arrival Time) wait) error {
	var traced []int
	var own []excuses
	for i, all := range c.all {
		if all.last-all.first < worthTracing {
			continue
		}
		var e excuses
		if int(all.lastRank) == c.rank {
			e.last = excuse(all.first, all.last)
		}
		if i < len(c.own) && int(c.own[i].root) == c.rank {
			e.root = excuse(all.first, all.root)
		}
		traced, own = append(traced, i), append(own, e)
	}
	heard, err := combine(c.tree, own, (*excuses).merge)
	for j := 0; err == nil && j < len(traced) && traced[j] < len(c.waits); j++ {
		w, why := &c.waits[traced[j]], heard[j].last
		if w.to <= c.all[traced[j]].root {
			why = heard[j].root
		}
		if shared := min(w.to, why.to) - max(w.from, why.from); 2*shared > w.to-w.from && int(why.late) != c.rank {
			w.late = why.late
		}
	}
	return err
}
