package coll

import (
	"unsafe"

	"github.com/tutti/tutti/internal/kernel"
)

// Apply sets dst to a op b, element by element, over the length of dst. Dst may be a or b.
func (op *Op) Apply(dst, a, b []byte) {
	if n := len(dst); n > 0 {
		op.Func(unsafe.Pointer(&dst[0]), unsafe.Pointer(&a[:n][0]), unsafe.Pointer(&b[:n][0]), n)
	}
}

// Rounds reports whether the order of the operands can change a result's bits.
func (op *Op) Rounds() bool {
	return op.Code == kernel.Custom || (op.Code == kernel.Sum || op.Code == kernel.Prod) && op.Type.Rounds()
}
