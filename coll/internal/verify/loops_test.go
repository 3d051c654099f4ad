package verify

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/plan/planner"
	"github.com/tutti/tutti/internal/ranks"
)

// A loop is the verifier's view of a rank's steps through shared memory.
type loop struct {
	neighbours        ranks.List
	index, depth      int
	iteration, next   int
	ended, singleCopy bool

	passed int        // it takes no message below this
	posted []*message // in order
	taken  [2]view    // in Left and Right
	clock  []int      // for each neighbour, how many of its actions are sure to have happened
	lent   []*message
}

type message struct {
	number  int
	step    *plan.Step
	poster  *machine
	cells   []cell
	first   int32 // of the poster's cells that it is made of
	clock   []int
	heard   *big.Int
	spoiled []extent // of a loan, the cells that the poster has written since
	reads   []read
}

// A read is of some of a poster's cells, at a time on a reader's clock.
type read struct {
	extent
	reader, time int
}

type view struct {
	*message
	extent
}

func (e extent) meets(f extent) bool { return max(e.at, f.at) < min(e.at+e.n, f.at+f.n) }

func (l *loop) open(cfg *planner.Config) {
	node, index := cfg.Layout.Place(cfg.Rank)
	*l = loop{neighbours: cfg.Layout.Nodes[node], index: index, depth: cfg.Depth, singleCopy: cfg.SingleCopy, next: -1, clock: make([]int, cfg.Layout.Nodes[node].Len())}
}

func (v *verifier) neighbour(m *machine, index int) *machine {
	return &v.machines[m.neighbours.At(index)]
}

func (v *verifier) wakeNeighbours(m *machine) {
	for _, rank := range m.neighbours.All() {
		v.wake(rank)
	}
}

func (v *verifier) release(m *machine, below int) {
	if below < m.passed {
		panic(fmt.Errorf("%w: it takes back a release", errStray))
	}
	if below > m.passed {
		m.passed = below
		v.wakeNeighbours(m)
	}
}

func (v *verifier) isFree(msg *message) bool {
	for reader := range msg.step.Readers.All {
		if reader != msg.poster.index && v.neighbour(msg.poster, reader).passed <= msg.number {
			return false
		}
	}
	return true
}

func (v *verifier) end(m *machine) {
	v.release(m, 1<<62)
	m.ended = !slices.ContainsFunc(m.lent, func(msg *message) bool { return !v.isFree(msg) })
}

// hasRoom gives a poster the least that a board promises: a slot for each of so many numbers, and a ring of bytes.
func (v *verifier) hasRoom(m *machine, s *plan.Step, number, n int) bool {
	isLent := func(s *plan.Step, n int) bool {
		return m.singleCopy && s.Loan == plan.LendAny && n >= plan.LeastSingleCopy
	}
	lends, count := isLent(s, n), 0
	for _, msg := range m.posted {
		free := v.isFree(msg)
		if !free && (number-msg.number)%m.depth == 0 {
			return false
		}
		if (count > 0 || !free) && !isLent(msg.step, len(msg.cells)*m.unit) {
			count, n = count+1, n+len(msg.cells)*m.unit
		}
	}
	return lends || count < 2 || n <= plan.MostAhead
}

func (v *verifier) perform(m *machine, s *plan.Step) bool {
	number, round := m.iteration*m.Numbers+int(s.Number), m.iteration-s.Lag
	bytes, active := s.In(round)
	if s.Verb == plan.Release {
		v.release(m, number)
	}
	if s.Verb == plan.Release || !active {
		return true
	}
	n := int32(bytes / m.unit)
	span := func(p plan.Place) plan.Span { return plan.Span{Area: p.Area, At: p.In(round, &m.Crossing), N: bytes} }
	m.clock[m.index]++
	switch s.Verb {
	case plan.Post:
		return v.hasRoom(m, s, number, bytes) && v.post(m, s, number, span(s.A))
	case plan.Take, plan.Fetch:
		msg := v.find(m, s, number)
		if msg == nil {
			return false
		}
		part := view{msg, extent{s.A.At / m.unit, int(n)}}
		if s.Verb == plan.Take {
			m.taken[s.To.Area-plan.Left] = part
		} else {
			copy(m.write(span(s.To), -1, -1), m.see(part, 0, int(n)))
		}
	default:
		a, fromA := m.read(span(s.A))
		b, fromB := []cell(nil), int32(-1)
		if s.Verb == plan.Reduce {
			b, fromB = m.read(span(s.B))
		}
		v.compute(m.write(span(s.To), fromA, fromB), a, b)
	}
	return true
}

func (v *verifier) post(m *machine, s *plan.Step, number int, data plan.Span) bool {
	if last := len(m.posted) - 1; last >= 0 && m.posted[last].number >= number || data.N > max(plan.MostPosted, m.unit) || data.N > m.Longest {
		panic(fmt.Errorf("%w: message %d is out of order, or too long", errStray, number))
	}
	cells, first := m.read(data)
	msg := &message{number: number, step: s, poster: m, cells: slices.Clone(cells), first: first, clock: slices.Clone(m.clock), heard: m.heard}
	clear(msg.cells[min(s.HoleFrom, data.N)/m.unit : min(s.HoleTo, data.N)/m.unit])
	if m.posted = append(m.posted, msg); s.Loan != plan.NoLoan {
		m.lent = append(m.lent, msg)
	}
	v.wakeNeighbours(m)
	return true
}

// find returns a step's message, or nil if it is still to come.
func (v *verifier) find(m *machine, s *plan.Step, number int) *message {
	poster := v.neighbour(m, int(s.Peer))
	i, found := slices.BinarySearchFunc(poster.posted, number, func(msg *message, number int) int { return msg.number - number })
	if !found {
		return nil
	}
	msg := poster.posted[i]
	switch {
	case poster == m || !slices.Contains(slices.Collect(msg.step.Readers.All), m.index):
		panic(fmt.Errorf("%w: it is no reader of message %d from %d", errStray, number, s.Peer))
	case s.Verb == plan.Take && msg.step.Loan == plan.LendAny:
		panic(fmt.Errorf("%w: it takes a message that can only be fetched", errStray))
	case v.varies() && v.kind != coll.ReduceScatterv && s.Block != msg.step.Block:
		panic(fmt.Errorf("%w: its block has %d B, and the poster's %d", errLengths, s.Block, msg.step.Block))
	}
	for i, time := range msg.clock {
		m.clock[i] = max(m.clock[i], time)
	}
	m.heard = new(big.Int).Or(m.heard, msg.heard)
	return msg
}

// see returns cells of a message.
func (m *machine) see(w view, from, n int) []cell {
	if w.message == nil || w.number < m.passed || from < 0 || from+n > w.n || n > 0 && w.at+w.n > len(w.cells) {
		panic(fmt.Errorf("%w: it reads beyond a message, or one that it has released", errStray))
	}
	if n == 0 {
		return nil
	}
	r := read{extent{int(w.first) + w.at + from, n}, m.index, m.clock[m.index]}
	if w.reads = append(w.reads, r); slices.ContainsFunc(w.spoiled, r.meets) {
		panic(fmt.Errorf("%w: rank %d has written what it has lent", errRace, w.poster.rank))
	}
	return w.cells[w.at+from:][:n]
}

// read returns a span's cells, and where they are if they are this rank's.
func (m *machine) read(s plan.Span) ([]cell, int32) {
	n := s.N / m.unit
	if s.Area == plan.Left || s.Area == plan.Right {
		return m.see(m.taken[s.Area-plan.Left], s.At/m.unit, n), -1
	}
	first := m.resolve(s)
	m.checkNetwork(m.written, first, n)
	return at(m.cells, first, int32(n)), first
}

func (m *machine) write(s plan.Span, a, b int32) []cell {
	first, n := m.resolve(s), int32(s.N/m.unit)
	m.checkWrite(first, a, b, n)
	m.checkNetwork(m.used, first, int(n))
	m.overwrite(first, n)
	return at(m.cells, first, n)
}

func (m *machine) checkNetwork(uses []plan.Tally, first int32, n int) {
	if uses != nil && slices.ContainsFunc(at(uses, first, int32(n)), func(t plan.Tally) bool { return t != plan.Tally{} }) {
		panic(fmt.Errorf("%w: the network is using cells from %d", errRace, first))
	}
}

// overwrite makes sure that all who read some cells by a loan have done so.
func (m *machine) overwrite(first, n int32) {
	cells := extent{int(first), int(n)}
	for _, msg := range m.lent {
		if first < 0 || !cells.meets(extent{int(msg.first), len(msg.cells)}) {
			continue
		}
		msg.spoiled = append(msg.spoiled, cells)
		if slices.ContainsFunc(msg.reads, func(r read) bool { return r.meets(cells) && m.clock[r.reader] < r.time }) {
			panic(fmt.Errorf("%w: it writes what it has lent in message %d", errRace, msg.number))
		}
	}
}
