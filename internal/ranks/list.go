// Package ranks holds lists of ranks, and their places on nodes, in memory that does not grow with a regular job.
package ranks

import (
	"cmp"
	"iter"
	"sort"
)

// A List is ranks that all differ. It takes memory for each run of evenly spaced ones. The zero value is empty.
type List struct {
	runs []run
	n    int
}

// A run goes on until the next starts.
type run struct{ start, first, stride int32 }

// Spaced returns so many evenly spaced ranks.
func Spaced(first, stride, count int) List {
	if count == 1 {
		stride = 1
	}
	return List{[]run{{0, int32(first), int32(stride)}}, count}
}

// UpTo returns the ranks from 0.
func UpTo(count int) List { return Spaced(0, 1, count) }

// Of returns a list of the given ranks.
func Of[T int | int32](ranks ...T) (l List) {
	for _, rank := range ranks {
		l.Append(int(rank))
	}
	return l
}

// Append adds a rank. Copies of the list are not good afterwards.
func (l *List) Append(rank int) {
	last := len(l.runs) - 1
	switch {
	case last >= 0 && l.count(last) == 1:
		l.runs[last].stride = int32(rank) - l.runs[last].first
	case last < 0 || l.runs[last].at(l.n) != rank:
		l.runs = append(l.runs, run{int32(l.n), int32(rank), 1})
	}
	l.n++
}

func (r run) at(i int) int { return int(r.first) + (i-int(r.start))*int(r.stride) }

func (l List) count(run int) int {
	if run+1 < len(l.runs) {
		return int(l.runs[run+1].start - l.runs[run].start)
	}
	return l.n - int(l.runs[run].start)
}

// Len counts the ranks.
func (l List) Len() int { return l.n }

// At returns the ith.
func (l List) At(i int) int {
	if len(l.runs) == 1 {
		return l.runs[0].at(i)
	}
	return l.runs[sort.Search(len(l.runs), func(r int) bool { return int(l.runs[r].start) > i })-1].at(i)
}

// Index returns the place of a rank, or -1.
func (l List) Index(rank int) int {
	for i, r := range l.runs {
		steps := (rank - int(r.first)) / cmp.Or(int(r.stride), 1)
		if uint(steps) < uint(l.count(i)) && r.at(int(r.start)+steps) == rank {
			return int(r.start) + steps
		}
	}
	return -1
}

// All yields the places and the ranks in order.
func (l List) All() iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for i, r := range l.runs {
			for place := int(r.start); place < int(r.start)+l.count(i); place++ {
				if !yield(place, r.at(place)) {
					return
				}
			}
		}
	}
}

// Runs calls f for each run of evenly spaced ranks.
func (l List) Runs(f func(first, stride, count int)) {
	for i, r := range l.runs {
		f(int(r.first), int(r.stride), l.count(i))
	}
}

// Ints returns the ranks one by one.
func (l List) Ints() []int {
	ints := make([]int, l.n)
	for i, rank := range l.All() {
		ints[i] = rank
	}
	return ints
}

// IsSpaced reports whether the list is that of Spaced with these arguments.
func (l List) IsSpaced(first, stride int) bool {
	return len(l.runs) == 1 && l.At(0) == first && (l.n == 1 || int(l.runs[0].stride) == stride)
}

// Values yields the ranks in order.
func (l List) Values(yield func(int) bool) {
	for _, rank := range l.All() {
		if !yield(rank) {
			return
		}
	}
}

// Collect returns a list of the ranks that a sequence yields.
func Collect(ranks iter.Seq[int]) (l List) {
	for rank := range ranks {
		l.Append(rank)
	}
	return l
}
