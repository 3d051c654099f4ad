package links

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

const (
	// mostInFull is the number of nodes up to which every pair is timed. Beyond it each node meets a few partners.
	mostInFull      = 64
	sampledPartners = 8

	// retries is how often a slow link is timed again, with fewer others beside it, before it is believed.
	retries = 3
)

// A stopwatch times some links at once. No node is in two of them.
type stopwatch func(round []pair) ([]Link, error)

// A survey holds the best speed of each link that has been timed.
type survey struct {
	watch  stopwatch
	speeds map[pair]Speed
}

// investigate times links and the shared memory of some nodes, narrows down on the slow ones, and lays the blame.
func investigate(hosts []string, withShm []int, watch stopwatch) (*Report, error) {
	s := &survey{watch, map[pair]Speed{}}
	r := &Report{Hosts: distinct(hosts), Sampled: len(hosts) > mostInFull, Outliers: []Outlier{}}
	var first []pair
	for _, node := range withShm {
		first = append(first, pair{node, node})
	}
	t := tournament(len(hosts))
	for _, round := range t.rounds(r.Sampled, 0) {
		first = append(first, t.pairs(round, func(int) bool { return true })...)
	}
	if err := s.time(first); err != nil {
		return nil, err
	}
	r.Usual, r.UsualShm = s.usual(false), s.usual(true)
	if r.Sampled { // a slow host is slow with new partners too, and a slow link is not
		suspects, more := map[int]bool{}, []pair(nil)
		for _, p := range s.slow(r) {
			suspects[p.From], suspects[p.To] = true, true
		}
		for _, round := range t.rounds(true, 0.5) {
			more = append(more, t.pairs(round, func(node int) bool { return suspects[node] })...)
		}
		if err := s.time(more); err != nil {
			return nil, err
		}
	}
	for range retries {
		if err := s.time(s.slow(r)); err != nil {
			return nil, err
		}
	}
	r.Links = s.links()
	r.blame()
	return r, nil
}

// distinct numbers the nodes that share a name, as pretend nodes do.
func distinct(hosts []string) []string {
	names, count := slices.Clone(hosts), map[string]int{}
	for _, host := range hosts {
		count[host]++
	}
	for node, host := range hosts {
		if count[host] > 1 {
			names[node] = fmt.Sprint(host, "/", node)
		}
	}
	return names
}

// time puts each pair into the first round that comes after all those with one of its nodes.
func (s *survey) time(pairs []pair) error {
	var rounds [][]pair
	busyUntil := map[int]int{}
	for _, p := range pairs {
		i := max(busyUntil[p.From], busyUntil[p.To])
		if i == len(rounds) {
			rounds = append(rounds, nil)
		}
		rounds[i], busyUntil[p.From], busyUntil[p.To] = append(rounds[i], p), i+1, i+1
	}
	for _, round := range rounds {
		links, err := s.watch(round)
		if err != nil {
			return err
		}
		for _, l := range links {
			best := cmp.Or(s.speeds[l.pair], l.Speed)
			s.speeds[l.pair] = Speed{min(best.Latency, l.Latency), max(best.Bandwidth, l.Bandwidth)}
			if back, timed := s.speeds[pair{l.To, l.From}]; timed { // a round trip is the same from either end
				trip := min(back.Latency, s.speeds[l.pair].Latency)
				s.speeds[l.pair], s.speeds[pair{l.To, l.From}] = Speed{trip, s.speeds[l.pair].Bandwidth}, Speed{trip, back.Bandwidth}
			}
		}
	}
	return nil
}

func (s *survey) links() []Link {
	links := []Link{}
	for _, p := range slices.SortedFunc(maps.Keys(s.speeds), func(a, b pair) int { return cmp.Or(a.From-b.From, a.To-b.To) }) {
		links = append(links, Link{p, s.speeds[p]})
	}
	return links
}

// usual returns the speed that the best quarter reach. The median would not do: one slow node of three is on most links.
func (s *survey) usual(ofShm bool) Speed {
	var latencies, bandwidths []float64
	for p, speed := range s.speeds {
		if p.isShm() == ofShm {
			latencies, bandwidths = append(latencies, speed.Latency), append(bandwidths, speed.Bandwidth)
		}
	}
	if latencies == nil {
		return Speed{}
	}
	slices.Sort(latencies)
	slices.Sort(bandwidths)
	return Speed{latencies[len(latencies)/4], bandwidths[len(bandwidths)-1-len(bandwidths)/4]}
}

func (s *survey) slow(r *Report) (pairs []pair) {
	for _, l := range s.links() {
		if slices.ContainsFunc(measures, func(m measure) bool { return m.isSlow(r, l) }) {
			pairs = append(pairs, l.pair)
		}
	}
	return pairs
}

// A tournament lets each of so many nodes meet every other once, in rounds in which each meets one.
type tournament int

// seats is odd. With an even number of nodes, the last has none, and meets the one that would sit out.
func (t tournament) seats() int { return (int(t) - 1) | 1 }

// rounds returns all, or a few that are evenly spread and start at a part of the gap between two.
func (t tournament) rounds(sampled bool, offset float64) (numbers []int) {
	count := t.seats()
	if sampled {
		count = sampledPartners
	}
	for i := range count {
		numbers = append(numbers, int((float64(i)+offset)*float64(t.seats())/float64(count)))
	}
	return numbers
}

// pairs returns both directions between the partners of a round, if either of them is wanted.
func (t tournament) pairs(round int, isWanted func(node int) bool) (pairs []pair) {
	for a := range t.seats() {
		b := (round - a + t.seats()) % t.seats()
		if b == a {
			b = t.seats()
		}
		if a < b && b < int(t) && (isWanted(a) || isWanted(b)) {
			pairs = append(pairs, pair{a, b}, pair{b, a})
		}
	}
	return pairs
}
