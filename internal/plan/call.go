package plan

import (
	"unsafe"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/kernel"
)

// Length returns the bytes on which so many ranks must agree: those of a reduction's input, or of one block that moves.
func Length(call *coll.Call, size int) int {
	switch call.Kind {
	case coll.Bcast, coll.Scatter, coll.Scatterv:
		return len(call.Dst.Bytes)
	case coll.Alltoall:
		return len(BlockOf(&call.Src, 0, size))
	}
	return len(call.Src.Bytes)
}

// BlockOf returns a rank's block of a buffer that has one for each of so many.
func BlockOf(b *coll.Buffer, rank, size int) []byte {
	if b.Blocks != nil {
		return b.Blocks[rank]
	}
	each := len(b.Bytes) / size
	return b.Bytes[rank*each:][:each]
}

// Apply sets dst to a op b, element by element, over the length of dst. Dst may be a or b.
func Apply(op *coll.Op, dst, a, b []byte) {
	if n := len(dst); n > 0 {
		op.Func(unsafe.Pointer(&dst[0]), unsafe.Pointer(&a[:n][0]), unsafe.Pointer(&b[:n][0]), n)
	}
}

// Rounds reports whether the order of an operation's operands can change a result's bits.
func Rounds(op *coll.Op) bool {
	code, typ := kernel.SplitID(op.ID)
	return code == kernel.Custom || (code == kernel.Sum || code == kernel.Prod) && typ.Rounds()
}
