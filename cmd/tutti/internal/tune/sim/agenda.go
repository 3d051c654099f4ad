package sim

import "container/heap"

type event struct {
	at     float64
	serial int // events of one time happen in the order of their adding
	happen func()
}

// An agenda is a heap of events, with the earliest on top.
type agenda struct {
	events []*event
	added  int
}

func (a *agenda) add(at float64, happen func()) {
	a.added++
	heap.Push(a, &event{at, a.added, happen})
}

func (a *agenda) Len() int      { return len(a.events) }
func (a *agenda) Swap(i, j int) { a.events[i], a.events[j] = a.events[j], a.events[i] }
func (a *agenda) Push(e any)    { a.events = append(a.events, e.(*event)) }

func (a *agenda) Less(i, j int) bool {
	e, f := a.events[i], a.events[j]
	return e.at < f.at || e.at == f.at && e.serial < f.serial
}

func (a *agenda) Pop() any {
	last := a.events[len(a.events)-1]
	a.events = a.events[:len(a.events)-1]
	return last
}
