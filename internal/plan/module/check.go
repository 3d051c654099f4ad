package module

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/plan"
)

// The collectives whose input, and whose output, lists its blocks.
var (
	listedInSrc = plan.SetOf(coll.ReduceScatterv, coll.Scatterv, coll.Alltoallv)
	listedInDst = plan.SetOf(coll.Gatherv, coll.Allgatherv, coll.Alltoallv)
)

func checkKind(kind coll.Kind) error {
	if kind >= plan.Kinds {
		return fault.Argument("Kind is %d, which is no collective", kind)
	}
	return nil
}

// checked returns a call without what this rank does not use of it, or else what is wrong with it.
func checked(given *coll.Call, rank, size int) (call coll.Call, err error) {
	if given == nil {
		return call, fault.Argument("the call is nil")
	}
	kind := given.Kind
	if call.Kind, err = kind, checkKind(kind); err != nil || kind == coll.Barrier {
		return call, err
	}
	if kind.Rooted() {
		if call.Root = given.Root; uint(call.Root) >= uint(size) {
			return call, fault.Argument("Root is %d, but the ranks are 0 to %d", call.Root, size-1)
		}
	}
	unit := 1
	if kind.Reduces() {
		if call.Op, unit = given.Op, given.Op.Size; call.Op.Func == nil || unit < 1 {
			return call, fault.Argument("%v needs an Op with a Func and a Size, such as coll.NewOp returns", kind)
		}
	}

	if kind == coll.Bcast && len(given.Src.Bytes) > 0 && len(given.Dst.Bytes) == 0 {
		return call, fault.Argument("a bcast has its data in Dst, even on the root")
	}
	elsewhere, scatters := kind.Rooted() && rank != call.Root, plan.BlocksInSrc.Has(kind)
	hasSrc, hasDst := kind != coll.Bcast && (!elsewhere || !scatters), kind == coll.Bcast || !elsewhere || scatters
	src := buffer{"Src", &call.Src, scatters, listedInSrc.Has(kind)}
	dst := buffer{"Dst", &call.Dst, plan.BlocksInDst.Has(kind), listedInDst.Has(kind)}
	if hasSrc {
		err = src.set(given.Src, size, unit)
	}
	if hasDst && err == nil {
		err = dst.set(given.Dst, size, unit)
	}
	if err != nil || !hasSrc || !hasDst {
		return call, err
	}
	if kind == coll.ReduceScatterv && !followEachOther(call.Src) {
		return call, fault.Argument("the Blocks of a reduce_scatterv's Src must follow each other in its Bytes, and fill them")
	}
	call.InPlace = given.InPlace
	return call, checkTogether(&call, src, dst, rank, size)
}

// A buffer is one of a call's, and what the collective makes of it.
type buffer struct {
	name string
	*coll.Buffer
	inBlocks, listed bool
}

func (b buffer) set(given coll.Buffer, size, unit int) error {
	switch *b.Buffer = given; {
	case b.listed && len(b.Blocks) != size:
		return fault.Argument("%s has %d Blocks; give one for each of the %d ranks", b.name, len(b.Blocks), size)
	case !b.listed && b.Blocks != nil:
		return fault.Argument("%s has Blocks, which this collective does not take there; give it only Bytes", b.name)
	case !b.listed && b.inBlocks && len(b.Bytes)%size != 0:
		return fault.Argument("%s has %d bytes, which do not divide among %d ranks; it must hold an equal block for each", b.name, len(b.Bytes), size)
	}
	for rank := range size {
		if n := len(b.block(rank, size)); n%unit != 0 {
			return fault.Argument("%s has a block of %d bytes, which are not whole elements of %d", b.name, n, unit)
		}
		if !b.listed {
			break
		}
	}
	return nil
}

// block returns a rank's, or all of a buffer that has only one.
func (b buffer) block(rank, size int) []byte {
	if b.inBlocks {
		return plan.BlockOf(b.Buffer, rank, size)
	}
	return b.Bytes
}

func checkTogether(call *coll.Call, src, dst buffer, rank, size int) error {
	in, out := src.block(rank, size), dst.block(rank, size)
	if len(in) != len(out) {
		return fault.Argument("this rank's own block has %d bytes in Src and %d in Dst; they must be equal", len(in), len(out))
	}
	inPlace := len(in) == 0 || at(in) == at(out) || plan.Ruled(call.Kind) == coll.ReduceScatter && at(out) == at(src.Bytes)
	if call.Kind == coll.Alltoallv {
		inPlace = slices.EqualFunc(src.Blocks, dst.Blocks, func(a, b []byte) bool { return len(a) == len(b) && (len(a) == 0 || at(a) == at(b)) })
	}
	switch {
	case call.InPlace && !inPlace:
		return fault.Argument("the call is InPlace, but this rank's own block is not the same memory in Src and in Dst")
	case call.InPlace && isOverwritten(dst.pieces(), nil):
		return fault.Argument("the Blocks of Dst overlap")
	case !call.InPlace && isOverwritten(dst.pieces(), src.pieces()):
		return fault.Argument("Dst overlaps Src or itself; pass separate buffers, or set InPlace")
	}
	return nil
}

func (b buffer) pieces() [][]byte {
	if b.listed {
		return b.Blocks
	}
	return [][]byte{b.Bytes}
}

// isOverwritten reports whether an output shares memory with another, or with an input.
func isOverwritten(outputs, inputs [][]byte) bool {
	type span struct {
		from, to uintptr
		isOutput bool
	}
	spans := make([]span, 0, 8)
	for i, list := range [...][][]byte{outputs, inputs} {
		for _, b := range list {
			if len(b) > 0 {
				spans = append(spans, span{at(b), at(b) + uintptr(len(b)), i == 0})
			}
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var anyEnd, outputsEnd uintptr
	for _, s := range spans {
		if s.from < outputsEnd || s.isOutput && s.from < anyEnd {
			return true
		}
		if anyEnd = max(anyEnd, s.to); s.isOutput {
			outputsEnd = s.to
		}
	}
	return false
}

func followEachOther(b coll.Buffer) bool {
	rest := b.Bytes
	for _, block := range b.Blocks {
		if len(block) > len(rest) || len(block) > 0 && at(block) != at(rest) {
			return false
		}
		rest = rest[len(block):]
	}
	return len(rest) == 0
}

func at(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }
