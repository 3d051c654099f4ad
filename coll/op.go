package coll

import (
	"unsafe"

	"github.com/tutti/tutti/internal/kernel"
)

// An Op is a reduction's operation on one type of element. [NewOp] returns Tutti's own. For any other, set Func and
// Size, and Ordered if need be.
type Op struct {
	// Func sets dst[i] to a[i] op b[i], over n bytes that are whole elements. It must be associative.
	// Dst may be a or b, and none of them need be aligned.
	Func    func(dst, a, b unsafe.Pointer, n int)
	Size    int    // of an element, in bytes
	ID      uint16 // tells Tutti's own operations apart, so that ranks notice if they disagree; 0 with any other Func
	Ordered bool   // the operation is not commutative, so a must come from lower ranks than b
}

// NewOp returns one of Tutti's own operations, in the widest vector instructions that the CPU has.
//
// The operations are sum, prod, min, max, land, lor, lxor, band, bor and bxor. The elements are bool, the sized
// numeric types of Go, float16 and bfloat16.
func NewOp(operation, element string) (Op, error) {
	op, typ, err := kernel.Parse(operation, element)
	if err != nil {
		return Op{}, err
	}
	return Op{Func: kernel.Lookup(typ, op), Size: typ.Size(), ID: kernel.ID(op, typ)}, nil
}
