package bench

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/tutti/tutti"
)

const (
	// period is the number of elements after which inputs repeat. It is prime, so that a misplaced chunk shows.
	period = 127

	// contributors is the most ranks whose input to one element of a reduction is not neutral. It keeps results small.
	contributors = 4

	// unwritten fills the output before a checked call. No input or result is made of this byte alone.
	unwritten = 0xff
)

// A trial is one rank's buffers for a cell, and the rule by which any rank's input is made.
type trial struct {
	position  // in its group
	group     *tutti.Comm
	op        *operation
	element   *elementType
	reduction *reduction
	count     int // elements in a block
	src, dst  []byte
	own       []byte // the pattern of this rank's input
	round     int    // shifts every input, so that a stale result is a wrong one
	call      func() error
	meanwhile func(*tutti.Request) // between a request's start and its wait; may be nil
}

// newTrial lays the buffers out in memory that it takes from alloc.
func newTrial(cell Cell, rank int, alloc func(bytes int) ([]byte, error)) (*trial, error) {
	t := &trial{
		position:  position{rank / cell.groups(), cell.groupSize(), cell.Root},
		round:     rank % cell.groups(), // so that no group can pass with another's data
		op:        cell.operation(),
		element:   cmp.Or(named(elements, cell.Type), elements[0]),
		reduction: cmp.Or(named(reductions, cell.Reduction), reductions[0]),
	}
	t.count = cell.Bytes / t.element.size
	t.own = t.pattern(copyOf(t.rank, 0))
	in, out := cell.Bytes*t.blocks(t.op, t.op.src), cell.Bytes*t.blocks(t.op, t.op.dst)
	if !cell.InPlace || in == 0 || out == 0 {
		var srcErr, dstErr error
		t.src, srcErr = alloc(in)
		t.dst, dstErr = alloc(out)
		return t, cmp.Or(srcErr, dstErr)
	}
	whole, err := alloc(max(in, out))
	if err != nil {
		return nil, err
	}
	part := func(n int) []byte {
		if n == len(whole) || t.op.reduces {
			return whole[:n]
		}
		return whole[t.rank*n:][:n]
	}
	t.src, t.dst = part(in), part(out)
	return t, nil
}

// input returns a rank's element at some phase of the period.
func (t *trial) input(rank, phase int) int {
	if !t.op.reduces {
		return (phase + 5*rank) % period
	}
	stride := (t.ranks + contributors - 1) / contributors
	if (rank+phase)%stride != 0 {
		return t.reduction.neutral
	}
	nth := rank / stride
	return t.reduction.least + (phase>>nth+nth)%t.reduction.spread
}

// pattern returns two periods of a block, so that one can be read from any phase.
func (t *trial) pattern(o origin) []byte {
	memory := make([]byte, period*t.element.size)
	for phase := range period {
		value := t.input(o.from, phase)
		for rank := o.from + 1; rank < o.to; rank++ {
			value = t.reduction.apply(value, t.input(rank, phase))
		}
		t.element.store(memory[phase*t.element.size:], value)
	}
	return bytes.Repeat(memory, 2)
}

// periodAt returns the period of a pattern with which a block of input starts in this round.
func (t *trial) periodAt(pattern []byte, block int) []byte {
	phase := (block*t.count + t.round) % period
	return pattern[phase*t.element.size:][:period*t.element.size]
}

func (t *trial) refill() {
	t.round++
	tile := t.periodAt(t.own, 0)
	for rest := t.src; len(rest) > 0; {
		rest = rest[copy(rest, tile):]
	}
}

// spoil makes the output wrong, and the input new.
func (t *trial) spoil() {
	for i := range t.dst {
		t.dst[i] = unwritten
	}
	t.refill()
}

// check compares every element of the output with a serial calculation.
func (t *trial) check() error {
	size := t.element.size
	for block := range t.blocks(t.op, t.op.dst) {
		o := t.op.origin(t.position, block)
		if o.from == o.to {
			continue
		}
		tile := t.periodAt(t.pattern(o), o.block)
		for at := 0; at < t.count; at += period {
			first := block*t.count + at
			got := t.dst[first*size:][:min(period, t.count-at)*size]
			if !bytes.HasPrefix(tile, got) {
				i := firstDifference(got, tile) / size
				return fmt.Errorf("wrong result on rank %d: element %d has the bytes %x, and should have %x",
					t.rank, first+i, got[i*size:][:size], tile[i*size:][:size])
			}
		}
	}
	return nil
}

func firstDifference(a, b []byte) (i int) {
	for a[i] == b[i] {
		i++
	}
	return i
}
