package bench

import (
	"context"
	"unsafe"

	"github.com/tutti/tutti"
)

// An elementType is the type of a buffer's elements. All hold the whole numbers from 0 to 127 exactly, and no others are checked.
type elementType struct {
	name  string
	size  int
	class class
	store func(at []byte, value int)
	bind  func(context.Context, *tutti.Comm, *trial) func() error
}

func (e *elementType) String() string { return e.name }

// A class has the reductions of those before it, and more.
type class int

const (
	number class = iota
	ordered
	integer
)

var elements = []*elementType{
	simple[int8]("int8", integer), simple[int16]("int16", integer),
	simple[int32]("int32", integer), simple[int64]("int64", integer),
	simple[uint8]("uint8", integer), simple[uint16]("uint16", integer),
	simple[uint32]("uint32", integer), simple[uint64]("uint64", integer),
	newElement("float16", ordered, func(v int) tutti.Float16 { return tutti.NewFloat16(float32(v)) }),
	newElement("bfloat16", ordered, func(v int) tutti.BFloat16 { return tutti.NewBFloat16(float32(v)) }),
	simple[float32]("float32", ordered), simple[float64]("float64", ordered),
	newElement("complex64", number, func(v int) complex64 { return complex(float32(v), 0) }),
	newElement("complex128", number, func(v int) complex128 { return complex(float64(v), 0) }),
}

func simple[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64](name string, c class) *elementType {
	return newElement(name, c, func(v int) T { return T(v) })
}

func newElement[T any](name string, c class, convert func(int) T) *elementType {
	store := func(at []byte, value int) { typed[T](at)[0] = convert(value) }
	return &elementType{name, int(unsafe.Sizeof(convert(0))), c, store, bind[T]}
}

// A reduction is an operation, with inputs on which it is exact in every type and order.
type reduction struct {
	name          string
	op            tutti.Op
	needs         class
	least, spread int // inputs are from least to least+spread-1
	neutral       int
	apply         func(a, b int) int // the serial reference
}

func (r *reduction) String() string { return r.name }

func and(a, b int) int { return a & b }
func or(a, b int) int  { return a | b }
func xor(a, b int) int { return a ^ b }

var reductions = []*reduction{
	{"sum", tutti.Sum, number, 0, 32, 0, func(a, b int) int { return a + b }},
	{"prod", tutti.Prod, number, 1, 3, 1, func(a, b int) int { return a * b }},
	{"min", tutti.Min, ordered, 0, 23, 127, func(a, b int) int { return min(a, b) }},
	{"max", tutti.Max, ordered, 0, 23, 0, func(a, b int) int { return max(a, b) }},
	{"land", tutti.LogicalAnd, integer, 0, 2, 1, and},
	{"lor", tutti.LogicalOr, integer, 0, 2, 0, or},
	{"lxor", tutti.LogicalXor, integer, 0, 2, 0, xor},
	{"band", tutti.BitAnd, integer, 0, 127, 127, and},
	{"bor", tutti.BitOr, integer, 0, 127, 0, or},
	{"bxor", tutti.BitXor, integer, 0, 127, 0, xor},
}
