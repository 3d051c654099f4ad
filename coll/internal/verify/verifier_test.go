package verify

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"unsafe"

	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/plan/planner"
)

// The verifier proves a trial's plans right without running them, in three parts.
//
//  1. Of any two actions of which one writes what the other uses, one waits for the other. It goes by addresses in the
//     trial's own layout, so it does not trust a builder's idea of what overlaps.
//  2. All ranks finish, though a send ends only once its receive is posted, and shared memory is as short as it may be.
//  3. Each element ends as the right expression over the inputs, and nothing but outputs and scratch is written.
//
// By the first, and since messages match in order, every timing gives the same result: one run stands for all.

// The faults that it finds.
var (
	errRace      = errors.New("steps race")
	errStray     = errors.New("a step strays")
	errDeadlock  = errors.New("deadlock")
	errLengths   = errors.New("a message does not fit its receive")
	errResult    = errors.New("wrong result")
	errOrder     = errors.New("operands are out of order")
	errDifferent = errors.New("ranks end with different expressions")
	errEarly     = errors.New("a rank leaves a barrier early")
)

// A cell is the value of an element: an expression over the inputs' elements at one place. The zero cell is rubbish.
type cell struct {
	expression   int32 // up to the size, one more than a rank; beyond, it names one of the verifier's pairs
	block, index int32
}

// A machine is a rank as the verifier runs it.
type machine struct {
	*plan.Plan
	rank, unit int
	outputs    []extent
	areas      []extent // in bytes
	cells      []cell
	guarded    []bool   // the cells that it must not write
	heard      *big.Int // in a barrier, the ranks that are sure to have entered

	loop
	crossing
}

type verifier struct {
	*trial
	machines []machine
	pairs    [][2]int32
	named    map[[2]int32]int32
	due      []int // the ranks that may be able to go on
	isDue    []bool
}

// verify checks the plans that the ranks of a trial make. Tamper, if given, may change each first.
func verify(t *trial, cfg planner.Config, claimed order, tamper func(rank int, p *plan.Plan)) error {
	v := &verifier{trial: t, machines: make([]machine, t.size), named: map[[2]int32]int32{}, isDue: make([]bool, t.size)}
	for cfg.Rank = range v.machines {
		m, l := &v.machines[cfg.Rank], t.layout(cfg.Rank)
		memory := make([]byte, l.length*t.unit)
		call := t.call(l, memory)
		*m = machine{Plan: &planner.New(cfg).For(call).Plan, rank: cfg.Rank, unit: t.unit, outputs: t.outputs(cfg.Rank, l)}
		if tamper != nil {
			tamper(cfg.Rank, m.Plan)
		}
		areas := make([][]byte, plan.Blocks)
		areas[plan.Src], areas[plan.Dst] = call.Src.Bytes, call.Dst.Bytes
		m.load(l, plan.Bind(areas, call, t.size), memory)
		m.open(&cfg)
		v.wake(cfg.Rank)
	}
	if err := v.run(); err != nil {
		return err
	}
	return v.checkResults(claimed)
}

// load lays out a rank's memory, which its scratch follows.
func (m *machine) load(l *layout, areas [][]byte, memory []byte) {
	address := func(b []byte) int { return int(uintptr(unsafe.Pointer(unsafe.SliceData(b)))) }
	for _, area := range areas {
		m.areas = append(m.areas, extent{address(area) - address(memory), len(area)})
	}
	scratch, inbox, held := m.Room()
	end := len(memory)
	for i, n := range []int{scratch, inbox, held} {
		m.areas[plan.Scratch+plan.Area(i)] = extent{end, n}
		end += plan.DivideUp(n, m.unit) * m.unit
	}
	m.cells, m.guarded = make([]cell, end/m.unit), make([]bool, end/m.unit)
	m.heard = new(big.Int).SetBit(new(big.Int), m.rank, 1)
	for i := range l.length {
		m.guarded[i] = true
	}
	for _, e := range m.outputs {
		clear(m.guarded[e.at : e.at+e.n])
	}
	for block, e := range l.src {
		for i := range e.n {
			m.cells[e.at+i] = cell{int32(m.rank + 1), int32(block), int32(i)}
		}
	}
}

// resolve returns the first cell of a span, or -1 if it is empty. Scratch may start within what would be a cell, and
// then has the one in which it starts: the plan reserves nothing else there.
func (m *machine) resolve(s plan.Span) int32 {
	if s.N == 0 {
		return -1
	}
	room := m.areas[s.Area]
	if s.At < 0 || s.N < 0 || s.End() > room.n || s.N%m.unit != 0 || s.Area != plan.Scratch && s.At%m.unit != 0 {
		panic(fmt.Errorf("%w: %+v is not whole elements within %d B", errStray, s, room.n))
	}
	return int32((room.at + s.At) / m.unit)
}

// at returns the n entries of s from a move's operand.
func at[T any](s []T, start, n int32) []T {
	if start < 0 {
		return nil
	}
	return s[start : start+n]
}

// checkWrite makes sure that of the user's cells only the outputs are written, and no part of an operand.
func (m *machine) checkWrite(to, a, b, n int32) {
	partly := func(x int32) bool { return x >= 0 && x != to && max(x, to) < min(x, to)+n }
	if slices.Contains(at(m.guarded, to, n), true) || to >= 0 && (partly(a) || partly(b)) {
		panic(fmt.Errorf("%w: it writes %d cells from %d, outside the output or over part of an operand", errStray, n, to))
	}
}

func (v *verifier) wake(rank int) {
	if !v.isDue[rank] {
		v.due, v.isDue[rank] = append(v.due, rank), true
	}
}

// run advances ranks until none can go on. A fault comes as a panic.
func (v *verifier) run() (err error) {
	var m *machine
	defer func() {
		if fault, ok := recover().(error); ok {
			err = fmt.Errorf("rank %d, iteration %d, step %d: %w", m.rank, m.iteration, m.next, fault)
		}
	}()
	for len(v.due) > 0 {
		m = &v.machines[v.due[0]]
		v.due, v.isDue[m.rank] = v.due[1:], false
		v.advance(m)
	}
	for rank := range v.machines {
		if m = &v.machines[rank]; !m.ended {
			panic(fmt.Errorf("%w: moves %v are done", errDeadlock, m.done))
		}
	}
	return nil
}

// advance goes through a plan as the executor does.
func (v *verifier) advance(m *machine) {
	for ; !m.ended; m.iteration, m.next = m.iteration+1, -1 {
		if crossed := v.cross(m); m.next < 0 {
			due, segment := m.Due(m.iteration)
			if due || m.iteration == m.Iterations {
				if !crossed {
					return
				}
				m.endSegment()
			}
			if m.iteration == m.Iterations {
				v.end(m)
				return
			}
			if m.next = 0; segment >= 0 {
				m.startSegment(segment)
				v.cross(m)
			}
		}
		for ; m.next < len(m.Loop); m.next++ {
			if !v.perform(m, &m.Loop[m.next]) {
				return
			}
		}
	}
}

func (v *verifier) compute(to, a, b []cell) {
	if b == nil {
		copy(to, a)
		return
	}
	var last [2]int32 // neighbours mostly have the same expression, which saves looking it up
	var name int32
	for i := range to {
		pair := [2]int32{a[i].expression, b[i].expression}
		if pair[0] == 0 || pair[1] == 0 || a[i].block != b[i].block || a[i].index != b[i].index {
			to[i] = cell{}
			continue
		}
		if pair != last {
			last, name = pair, v.name(pair)
		}
		to[i] = cell{name, a[i].block, a[i].index}
	}
}

// name returns the one number of the expression that combines a pair of others.
func (v *verifier) name(pair [2]int32) int32 {
	name, known := v.named[pair]
	if !known {
		v.pairs = append(v.pairs, pair)
		name = int32(v.size + len(v.pairs))
		v.named[pair] = name
	}
	return name
}

// operands appends the ranks in an expression, from left to right.
func (v *verifier) operands(ranks []int, expression int32) []int {
	switch {
	case len(ranks) > v.size: // which is wrong already
		return ranks
	case int(expression) <= v.size:
		return append(ranks, int(expression)-1)
	}
	pair := v.pairs[int(expression)-v.size-1]
	return v.operands(v.operands(ranks, pair[0]), pair[1])
}

// An order is what a plan claims to do with the operands of a reduction.
type order int

const (
	reorders order = iota
	keepsOrder
	fromTheLeft
)

// leansLeft reports whether every right operand in an expression is an input.
func (v *verifier) leansLeft(expression int32) bool {
	if int(expression) <= v.size {
		return true
	}
	pair := v.pairs[int(expression)-v.size-1]
	return int(pair[1]) <= v.size && v.leansLeft(pair[0])
}

func (v *verifier) checkResults(claimed order) error {
	proved := map[[3]int]bool{}
	var ranks []int
	// covers checks that an expression has each of the ranks from first to last once.
	covers := func(expression int32, first, last int) error {
		key := [3]int{int(expression), first, last}
		if first == last && int(expression) == first+1 || proved[key] {
			return nil
		}
		ranks = v.operands(ranks[:0], expression)
		inOrder := slices.IsSorted(ranks)
		slices.Sort(ranks)
		if n := len(ranks); ranks[0] != first || ranks[n-1] != last || n != last-first+1 || len(slices.Compact(ranks)) != n {
			return fmt.Errorf("%w: it has the ranks %v", errResult, v.operands(nil, expression))
		}
		if claimed >= keepsOrder && !inOrder || claimed == fromTheLeft && !v.leansLeft(expression) {
			return fmt.Errorf("%w: %v", errOrder, v.operands(nil, expression))
		}
		proved[key] = true
		return nil
	}
	for rank := range v.machines {
		if err := v.checkRank(rank, covers); err != nil {
			return fmt.Errorf("rank %d: %w", rank, err)
		}
	}
	return nil
}

func (v *verifier) checkRank(rank int, covers func(expression int32, first, last int) error) error {
	m := &v.machines[rank]
	if v.is(barrier) {
		if set := new(big.Int); int(set.Add(m.heard, big.NewInt(1)).TrailingZeroBits()) != v.size {
			return errEarly
		}
	}
	for block, e := range m.outputs {
		first, last, srcBlock := v.origin(rank, block)
		for i, c := range m.cells[e.at : e.at+e.n] {
			var err error
			switch model := &v.machines[0]; {
			case int(c.block) != srcBlock || int(c.index) != i:
				err = fmt.Errorf("%w: it is %+v", errResult, c)
			case v.is(allreduce) && rank > 0 && c == model.cells[model.outputs[0].at+i]:
			default:
				if err = covers(c.expression, first, last); err == nil && v.is(allreduce) && rank > 0 {
					err = errDifferent
				}
			}
			if err != nil {
				return fmt.Errorf("block %d, element %d: %w", block, i, err)
			}
		}
	}
	return nil
}
