package tutti

import (
	"reflect"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/kernel"
	"github.com/tutti/tutti/internal/kernel/element"
)

// An Op is the operation of a reduction: one of those below, or a function from [OpFunc].
//
// A reduction gives the same bits on every rank, and on every run with the same layout, rules and transport.
// With TUTTI_REPRODUCIBLE=1 they depend only on the inputs and their ranks.
type Op struct {
	code   kernel.Op
	custom *custom
}

// The built-in operations. They also apply to types defined from those that they name, and to arrays of them,
// such as [3]float64, element by element.
var (
	// Sum and Prod apply to integers, which wrap, and to floating-point and complex numbers.
	Sum  = Op{code: kernel.Sum}
	Prod = Op{code: kernel.Prod}

	// Min and Max apply to integers and floating-point numbers. As with Go's min and max, a NaN wins, and -0 is below +0.
	Min = Op{code: kernel.Min}
	Max = Op{code: kernel.Max}

	// LogicalAnd, LogicalOr and LogicalXor apply to booleans, and to integers, for which they give 0 or 1.
	// A result that covers a single rank, as on rank 0 of a scan, is that rank's input unchanged.
	LogicalAnd = Op{code: kernel.LogicalAnd}
	LogicalOr  = Op{code: kernel.LogicalOr}
	LogicalXor = Op{code: kernel.LogicalXor}

	// BitAnd, BitOr and BitXor apply to integers.
	BitAnd = Op{code: kernel.BitAnd}
	BitOr  = Op{code: kernel.BitOr}
	BitXor = Op{code: kernel.BitXor}

	// MinLoc and MaxLoc apply to a [Loc] of an integer or a floating-point number. Of equal values, the one with
	// the lower index wins.
	MinLoc = Op{code: kernel.MinLoc}
	MaxLoc = Op{code: kernel.MaxLoc}
)

// A Loc is a value and where it was found, for [MinLoc] and [MaxLoc].
type Loc[T any] struct {
	Value T
	Index int
}

type custom struct {
	apply       kernel.Func
	elementType reflect.Type
	ordered     bool
}

// OpFunc returns the operation that f is on elements of type T. It must be associative, and the same on all ranks.
// It need not be commutative: a always comes from lower ranks than b. Make it once, and use it in many calls.
func OpFunc[T any](f func(a, b T) T) Op { return opFunc(f, true) }

// CommutativeOpFunc is [OpFunc] for an f whose operands may come in any order, which can be faster on many ranks.
func CommutativeOpFunc[T any](f func(a, b T) T) Op { return opFunc(f, false) }

func opFunc[T any](f func(a, b T) T, ordered bool) Op {
	if f == nil {
		return Op{}
	}
	return Op{custom: &custom{kernel.Of(f), reflect.TypeFor[T](), ordered}}
}

// String returns the operation's name, such as "sum".
func (op Op) String() string { return op.code.String() }

// bind fills in the operation for a type of element.
func (op Op) bind(bound *coll.Op, e *element.Info) error {
	switch {
	case op.code != kernel.Custom:
		bound.ID, bound.Size = kernel.ID(op.code, e.Scalar.Type), e.Scalar.Size
		if bound.Func = e.Scalar.Kernel(op.code); bound.Func == nil {
			return fault.Argument("type %v has no %v; %s", e.Go, op, op.domain())
		}
	case op.custom == nil:
		return fault.Argument("the operation is missing; pass one such as tutti.Sum")
	case op.custom.elementType != e.Go:
		return fault.Argument("the operation is a function of %v, but the buffers hold %v", op.custom.elementType, e.Go)
	default:
		bound.ID, bound.Size = kernel.ID(op.code, e.Type), max(1, e.Size)
		bound.Func, bound.Ordered = op.custom.apply, op.custom.ordered
	}
	return nil
}

func (op Op) domain() string {
	types := "integers"
	switch op.code {
	case kernel.Sum, kernel.Prod:
		types = "numbers"
	case kernel.Min, kernel.Max:
		types = "integers and floating-point numbers"
	case kernel.LogicalAnd, kernel.LogicalOr, kernel.LogicalXor:
		types = "booleans and integers"
	case kernel.MinLoc, kernel.MaxLoc:
		types = "a tutti.Loc of an integer or a floating-point number"
	}
	return "it applies to " + types + ", also in arrays, and tutti.OpFunc makes an operation for any type"
}
