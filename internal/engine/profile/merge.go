package profile

import (
	"cmp"
	"slices"
)

// merge adds the profile of the ranks that follow p's.
func (p *Profile) merge(q *Profile) {
	p.Sampled, p.Ranks = p.Sampled || q.Sampled, append(p.Ranks, q.Ranks...)
	p.Functions = mergeBy(p.Functions, q.Functions, func(f *Function) string { return f.Name }, func(f, g *Function) { f.add(g.Cost) })
	p.Collectives = mergeBy(p.Collectives, q.Collectives, func(c *Collective) Key { return c.Key }, func(c, d *Collective) {
		c.add(d.Cost)
		c.Waiting += d.Waiting
		c.Late = mergeBy(c.Late, d.Late, func(l *Late) int { return l.Rank }, func(l, m *Late) { l.Seconds += m.Seconds })
		c.Sites = mergeSites(c.Sites, d.Sites)
	})
}

func mergeSites(list, more []Site) []Site {
	return mergeBy(list, more, func(s *Site) Place { return s.Place }, func(s, t *Site) { s.add(t.Cost) })
}

// mergeBy adds each of more to the element of list that has the same key, or else appends it.
func mergeBy[T any, K comparable](list, more []T, key func(*T) K, add func(to, from *T)) []T {
	at := make(map[K]int, len(list))
	for i := range list {
		at[key(&list[i])] = i
	}
	for i := range more {
		if j, known := at[key(&more[i])]; known {
			add(&list[j], &more[i])
		} else {
			at[key(&more[i])], list = len(list), append(list, more[i])
		}
	}
	return list
}

// mostNamed is how many late ranks, and how many sites, a collective keeps.
const mostNamed = 8

// conclude finishes the profile of all ranks.
func (p *Profile) conclude() {
	p.Version = Version
	for i := range p.Collectives {
		c := &p.Collectives[i]
		for _, late := range c.Late {
			p.Ranks[late.Rank].Delayed += late.Seconds
		}
		CostliestFirst(c.Late, func(l Late) float64 { return l.Seconds })
		CostliestFirst(c.Sites, func(s Site) float64 { return s.Seconds })
		c.Late, c.Sites = c.Late[:min(len(c.Late), mostNamed)], c.Sites[:min(len(c.Sites), mostNamed)]
	}
	CostliestFirst(p.Collectives, func(c Collective) float64 { return c.Seconds })
	CostliestFirst(p.Functions, func(f Function) float64 { return f.Seconds })
}

// CostliestFirst sorts a list by time. Equals keep their order.
func CostliestFirst[T any](list []T, seconds func(T) float64) {
	slices.SortStableFunc(list, func(a, b T) int { return cmp.Compare(seconds(b), seconds(a)) })
}
