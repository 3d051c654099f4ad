package verify

import (
	"fmt"
	"math/big"

	"github.com/tutti/tutti/internal/plan"
)

const sends, receives, work = plan.Sends, plan.Receives, plan.Work

// A move is one whose spans are resolved to cells. An operand that it lacks is at -1.
type move struct {
	to, a, b, n, peer int32
	after             plan.Tally
}

// A crossing is the verifier's view of the segment that a rank has on the network.
type crossing struct {
	moves         [plan.Queues][]move
	started, done plan.Tally
	matched       [work][]bool
	written, used []plan.Tally // for each cell, the last moves that do so
	told          []*big.Int   // in a barrier, the ranks whose entry each receive tells of
}

func (m *machine) startSegment(segment int) {
	resolve := func(s plan.Span) int32 {
		if s.Area == plan.Held {
			s.At += segment % plan.HeldSegments * m.SegmentBytes
		}
		return m.resolve(s)
	}
	for q, moves := range m.Schedule(segment).Moves {
		for i, s := range moves {
			n := max(s.To.N, s.A.N)
			mv := move{resolve(s.To), resolve(s.A), resolve(s.B), int32(n / m.unit), s.Peer, s.After}
			if m.moves[q] = append(m.moves[q], mv); plan.Queue(q) == work && (s.To.N != s.A.N || s.B.N != n && s.B.N != 0) {
				panic(fmt.Errorf("%w: the operands of %+v differ in length", errStray, s))
			}
			if plan.Queue(q) != work && int(s.After[q]) <= i-plan.Lookahead {
				panic(fmt.Errorf("%w: %+v may start while its request is in use", errRace, s))
			}
			m.checkWrite(mv.to, mv.a, mv.b, mv.n)
			m.overwrite(mv.to, mv.n)
		}
	}
	m.matched = [work][]bool{make([]bool, len(m.moves[sends])), make([]bool, len(m.moves[receives]))}
	m.told = make([]*big.Int, len(m.moves[receives]))
	m.checkRaces()
}

func (m *machine) endSegment() { m.heard, m.crossing = m.knows(m.done[receives]), crossing{} }

// checkRaces takes the moves in some order that they allow, and notes for each cell which of them have used it.
func (m *machine) checkRaces() {
	written, used := make([]plan.Tally, len(m.cells)), make([]plan.Tally, len(m.cells))
	var done plan.Tally
	for before := (plan.Tally{-1}); before != done; {
		before = done
		for q, moves := range m.moves {
			for ; int(done[q]) < len(moves) && done.Reaches(&moves[done[q]].after); done[q]++ {
				mv := &moves[done[q]]
				sure := mv.after
				if plan.Queue(q) == work {
					sure[work] = done[work] + 1
				}
				safe := true
				for _, operand := range [...]int32{mv.a, mv.b} {
					for i := operand; operand >= 0 && i < operand+mv.n; i++ {
						safe, used[i][q] = safe && sure.Reaches(&written[i]), done[q]+1
					}
				}
				for i := mv.to; mv.to >= 0 && i < mv.to+mv.n; i++ {
					safe, written[i] = safe && sure.Reaches(&used[i]), plan.Tally{}
					written[i][q] = done[q] + 1
					used[i] = written[i]
				}
				if !safe {
					panic(fmt.Errorf("%w: move %d of queue %d, %+v", errRace, done[q], q, *mv))
				}
			}
		}
	}
	m.written, m.used = written, used
}

// cross makes all the moves that it can, and reports whether none is left.
func (v *verifier) cross(m *machine) bool {
	for before := (plan.Tally{-1}); before != m.started; {
		before = m.started
		for q := range plan.Queues {
			for q != work && m.done[q] < m.started[q] && m.matched[q][m.done[q]] {
				m.done[q]++
				before[sends] = -1
			}
			for int(m.started[q]) < len(m.moves[q]) && m.done.Reaches(&m.moves[q][m.started[q]].after) {
				i := m.started[q]
				if m.started[q]++; q != work {
					v.pair(m, q, i)
					continue
				}
				mv := &m.moves[work][i]
				v.compute(at(m.cells, mv.to, mv.n), at(m.cells, mv.a, mv.n), at(m.cells, mv.b, mv.n))
				m.done[work]++
			}
		}
	}
	return m.done == plan.Tally{int32(len(m.moves[sends])), int32(len(m.moves[receives])), int32(len(m.moves[work]))}
}

// pair matches a send or receive with the peer's oldest counterpart that is waiting, if there is one.
func (v *verifier) pair(m *machine, q plan.Queue, i int32) {
	peer, other := int(m.moves[q][i].peer), sends+receives-q
	if peer == m.rank || peer < 0 || peer >= v.size {
		panic(fmt.Errorf("%w: its peer is %d", errStray, peer))
	}
	p := &v.machines[peer]
	for j := p.done[other]; j < p.started[other]; j++ {
		if p.matched[other][j] || int(p.moves[other][j].peer) != m.rank {
			continue
		}
		if v.wake(peer); q == sends {
			v.transfer(m, i, p, j)
		} else {
			v.transfer(p, j, m, i)
		}
		return
	}
}

func (v *verifier) transfer(from *machine, i int32, to *machine, j int32) {
	send, receive := &from.moves[sends][i], &to.moves[receives][j]
	if send.n != receive.n {
		panic(fmt.Errorf("%w: rank %d sends %d elements, and rank %d expects %d", errLengths, from.rank, send.n, to.rank, receive.n))
	}
	copy(at(to.cells, receive.to, send.n), at(from.cells, send.a, send.n))
	from.matched[sends][i], to.matched[receives][j] = true, true
	if v.is(barrier) {
		to.told[j] = from.knows(send.after[receives])
	}
}

// knows returns the ranks that are sure to have entered a barrier once so many of the rank's receives are done.
func (m *machine) knows(received int32) *big.Int {
	set := new(big.Int).Set(m.heard)
	for _, told := range m.told[:received] {
		if told != nil {
			set.Or(set, told)
		}
	}
	return set
}
