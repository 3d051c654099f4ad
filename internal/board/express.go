package board

import (
	"runtime"
	"unsafe"

	"github.com/tutti/tutti/internal/agree"
	"github.com/tutti/tutti/internal/kernel"
	"github.com/tutti/tutti/internal/plan"
)

// An Express is the addresses and the numbers with which mpi/api/stepper.c follows this package's protocol, on a port's
// own state. Peers cannot tell the difference.
type Express struct {
	Cursor, Postings, Seen, Record uintptr
	Segment, Acks, Rings           uintptr
	Posted, Passed, Failure        uintptr
	EagerBuffers                   uint64 // the offset of this member's in the segment, or 0
	Depth, Stride                  uint32
	Crowded                        bool
}

// Express returns the port's. It pins what is in Go's heap, none of which has pointers, so C may keep it until that is undone.
func (p *Port) Express(pinner *runtime.Pinner) Express {
	at := func(x unsafe.Pointer) uintptr {
		pinner.Pin(x)
		return uintptr(x)
	}
	return Express{
		Cursor: at(unsafe.Pointer(p.Cursor)), Postings: at(unsafe.Pointer(&p.postings[0])), Seen: at(unsafe.Pointer(&p.seen[0])),
		Record: at(unsafe.Pointer(p.history.Record)), Segment: at(unsafe.Pointer(p.board.header)) - uintptr(p.board.place),
		Acks: at(unsafe.Pointer(&p.board.acks[0])), Rings: at(unsafe.Pointer(&p.board.rings[0])),
		Posted: at(unsafe.Pointer(&p.bells.Posted)), Passed: at(unsafe.Pointer(&p.bells.Passed)), Failure: at(unsafe.Pointer(p.group.FailureWord())),
		EagerBuffers: uint64(p.eagerBuffers), Depth: uint32(p.board.depth), Stride: p.stride, Crowded: p.group.Policy.Crowded,
	}
}

// A ShortStep is a step of a plan that has only one iteration, in less than a cache line.
type ShortStep struct {
	Verb             plan.Verb
	Peer, Number     uint16
	N                uint16
	HoleFrom, HoleTo uint16
	Length           uint32 // in its message's signature
	To, A, B         ShortPlace
	Readers          plan.Readers
}

// A ShortPlace is a ShortStep's operand.
type ShortPlace struct {
	Area uint16
	At   uint16
}

// MostShort bounds every length and offset in a plan that C steps through, its scratch included.
const MostShort = 32 << 10

// IsExpress reports whether C can step through a plan.
func (p *Port) IsExpress(pl *plan.Plan) bool {
	if pl.Iterations > 1 || pl.Segments > 0 || pl.Scratch > MostShort || pl.Numbers == 0 || p.size > MostShort/4 {
		return false
	}
	if pl.Longest > InlineSize && !p.fitsEagerBuffers(pl) {
		return false
	}
	for i := range pl.Loop {
		if s := &pl.Loop[i]; max(s.N, s.To.At, s.A.At, s.B.At) > MostShort {
			return false
		}
	}
	return true
}

// Shorten fills steps with those of such a plan, for calls with the given signature.
func Shorten(steps []ShortStep, pl *plan.Plan, sig agree.Signature) {
	place := func(p plan.Place) ShortPlace { return ShortPlace{uint16(p.Area), uint16(p.At)} }
	for i := range steps {
		s := &pl.Loop[i]
		n, _ := s.In(0)
		sig.Concern(s.Block)
		steps[i] = ShortStep{
			s.Verb, uint16(s.Peer), uint16(s.Number), uint16(n), uint16(min(s.HoleFrom, n)), uint16(min(s.HoleTo, n)), uint32(sig.Bytes()),
			place(s.To), place(s.A), place(s.B), s.Readers,
		}
	}
}

// Assist does what C cannot: a step that has to wait long, or meets anything unusual. Data is what the step posts or
// fetches. It returns what it takes. Like the port's other methods it does not wait. Without a step, it finds the group's failure.
func (p *Port) Assist(short *ShortStep, data []byte) (taken []byte, done bool) {
	if short == nil {
		return nil, p.IsWhole()
	}
	s := &plan.Step{
		Peer: int32(short.Peer), Readers: short.Readers, A: plan.Place{At: int(short.A.At)},
		HoleFrom: int(short.HoleFrom), HoleTo: int(short.HoleTo), Block: int(short.Length),
	}
	p.sig, p.stagingSize = p.history.Signature, 0
	switch message := int(short.Number); short.Verb {
	case plan.Post:
		return nil, p.Post(message, s, data, nil)
	case plan.Take:
		return p.Take(message, s, int(short.N))
	default:
		return nil, p.Fetch(message, s, data, kernel.Copy)
	}
}

// Layouts are the types that C reads and writes.
var Layouts = []any{Express{}, ShortStep{}, Cursor{}, posting{}, Slot{}, Ack{}, agree.Record{}}
