package executor

import (
	"unsafe"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/kernel"
	"github.com/tutti/tutti/internal/plan"
)

// A Gapped is what one of a call's buffers stands for: data with gaps, of which the buffer is room for the packed form.
type Gapped struct {
	// Pack fills to from the packed form's bytes that start at from, and Unpack is its reverse. They are nil for a plain buffer.
	Pack, Unpack func(from int, packed []byte)
	// An output that is neither is one that the program does not want.
	IsInput, IsOutput bool
}

// gaps are the state of a call that has such buffers.
type gaps struct {
	sides   [2]Gapped // by area
	buffers [2][]byte
	// Direct says that the steps pack and unpack as they move data. Else the call does so at its start and at its end.
	direct bool
	move   func(dst, src []byte) // convert, bound once
}

// UseGaps says what the Src and the Dst of the next call stand for. They must not overlap.
func (e *Executor) UseGaps(src, dst Gapped) {
	if e.spareGaps == nil {
		e.spareGaps = new(gaps)
		e.spareGaps.move = e.spareGaps.convert
	}
	e.gaps, e.spareGaps.sides = e.spareGaps, [2]Gapped{src, dst}
}

func (g *gaps) begin(p *plan.Plan, call *coll.Call, singleCopy bool) {
	g.buffers, g.direct = [2][]byte{call.Src.Bytes, call.Dst.Bytes}, p.Segments == 0
	for i := range p.Loop {
		// A plan that lends private memory counts on that, and may not fit the staging buffer.
		s := &p.Loop[i]
		lends := singleCopy && s.Loan == plan.LendAny && s.N >= plan.LeastSingleCopy && s.A.Area <= plan.Dst && g.sides[s.A.Area].Pack != nil
		g.direct = g.direct && s.Verb != plan.Reduce && !lends
	}
	for area, side := range g.sides {
		if side.Pack != nil && side.IsInput && !g.direct {
			side.Pack(0, g.buffers[area])
		}
	}
}

func (g *gaps) end() {
	if dst := g.sides[plan.Dst]; dst.Unpack != nil && dst.IsOutput && !g.direct {
		dst.Unpack(0, g.buffers[plan.Dst])
	}
	g.buffers = [2][]byte{}
}

// find returns the side whose room some bytes are in, and their place there.
func (g *gaps) find(b []byte) (*Gapped, int) {
	address := func(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }
	for area, room := range g.buffers {
		if at := address(b) - address(room); g.sides[area].Pack != nil && at < uintptr(len(room)) {
			return &g.sides[area], int(at)
		}
	}
	return nil, 0
}

// convert copies, where either end may be in the room of a side. Given one place for both, it unpacks what has come there.
func (g *gaps) convert(dst, src []byte) {
	if len(src) == 0 {
		return
	}
	dst = dst[:len(src)]
	from, fromAt := g.find(src)
	to, toAt := g.find(dst)
	if from != nil && &dst[0] != &src[0] {
		from.Pack(fromAt, dst)
		src = dst
	}
	switch {
	case to != nil && to.IsOutput:
		to.Unpack(toAt, src)
	case to == nil && from == nil:
		kernel.Copy(dst, src)
	}
}
