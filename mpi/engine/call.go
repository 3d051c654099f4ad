package main

// #include "engine.h"
import "C"

import (
	"unsafe"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/kernel"
)

var (
	types = [...]kernel.Type{
		C.TUTTI_BOOL: kernel.Bool,
		C.TUTTI_INT8: kernel.Int8, C.TUTTI_INT16: kernel.Int16, C.TUTTI_INT32: kernel.Int32, C.TUTTI_INT64: kernel.Int64,
		C.TUTTI_UINT8: kernel.Uint8, C.TUTTI_UINT16: kernel.Uint16, C.TUTTI_UINT32: kernel.Uint32, C.TUTTI_UINT64: kernel.Uint64,
		C.TUTTI_FLOAT16: kernel.Float16, C.TUTTI_BFLOAT16: kernel.BFloat16,
		C.TUTTI_FLOAT32: kernel.Float32, C.TUTTI_FLOAT64: kernel.Float64,
		C.TUTTI_COMPLEX64: kernel.Complex64, C.TUTTI_COMPLEX128: kernel.Complex128,
	}
	operations = [...]kernel.Op{
		C.TUTTI_FUNCTION: kernel.Custom,
		C.TUTTI_SUM:      kernel.Sum, C.TUTTI_PROD: kernel.Prod, C.TUTTI_MIN: kernel.Min, C.TUTTI_MAX: kernel.Max,
		C.TUTTI_LAND: kernel.LogicalAnd, C.TUTTI_LOR: kernel.LogicalOr, C.TUTTI_LXOR: kernel.LogicalXor,
		C.TUTTI_BAND: kernel.BitAnd, C.TUTTI_BOR: kernel.BitOr, C.TUTTI_BXOR: kernel.BitXor,
		C.TUTTI_MINLOC: kernel.MinLoc, C.TUTTI_MAXLOC: kernel.MaxLoc,
	}
)

const unfinished = -1

//export tuttiRun
func tuttiRun(in *C.struct_call, text *C.char) (code C.int) {
	code = unfinished
	defer func() { // as contain does, without the cost of recover in every call
		if code == unfinished {
			code = report(panicked(recover()), text)
		}
	}()
	c := commOf(in.comm)
	name := func() string { return nameOf(in) }
	err := c.Usable()
	if err == nil {
		err = c.fill(in)
	}
	if err == nil {
		err = c.RunAs(c.patience.renewed(), name)
	}
	if err == nil {
		if in.may_learn {
			in.short_steps = C.int(c.ShortSteps())
		}
		return C.TUTTI_OK
	}
	return report(c.Explain(name(), err), text)
}

func nameOf(in *C.struct_call) string {
	if in.name == nil {
		return coll.Kind(in.kind).String()
	}
	return C.GoString(in.name)
}

func (c *comm) fill(in *C.struct_call) error {
	call := c.Call()
	if in.op != nil {
		if err := c.bind(&call.Op, in.op, int(in.element_size)); err != nil {
			c.Discard()
			return err
		}
	}
	call.Kind, call.Root, call.InPlace = coll.Kind(in.kind), int(in.root), bool(in.in_place)
	c.fillBuffer(&call.Dst, 0, &in.dst)
	c.fillBuffer(&call.Src, 1, &in.src)
	if in.gapped != nil {
		sides := unsafe.Slice(in.gapped, 2)
		c.UseGaps(gappedOf(&sides[0]), gappedOf(&sides[1]))
	}
	return nil
}

func (c *comm) fillBuffer(b *coll.Buffer, which int, in *C.struct_buffer) {
	b.Bytes = bytesAt((*unsafe.Pointer)(unsafe.Pointer(&in.data)), in.bytes)
	if in.blocks != nil {
		b.Blocks = c.Blocks(which)
		blocks := unsafe.Slice(in.blocks, len(b.Blocks))
		for rank := range blocks {
			b.Blocks[rank] = bytesAt(&blocks[rank].data, blocks[rank].bytes)
		}
	}
}

// bytesAt never loads the address of an empty buffer, which may be one that Go takes for a bad pointer.
func bytesAt(data *unsafe.Pointer, n C.size_t) []byte {
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*byte)(*data), n)
}

func (c *comm) bind(bound *coll.Op, op *C.tutti_op, size int) error {
	code := operations[op.code]
	bound.Size = size
	if code == kernel.Custom {
		c.op, bound.Func, bound.Ordered = op, c.apply, op.commutative == 0
		return nil
	}
	typ := types[op._type]
	switch bound.ID = kernel.ID(code, typ); {
	case code != kernel.MinLoc && code != kernel.MaxLoc:
		bound.Func = kernel.Lookup(typ, code)
	case op.packed != 0:
		bound.Func = kernel.LookupPackedLoc(typ, types[op.index_type], code)
	default:
		bound.Func = kernel.LookupLoc(typ, types[op.index_type], code)
	}
	if bound.Func == nil {
		return fault.Argument("type %v has no %v, or none with that index_type; TUTTI_FUNCTION serves any type", typ, code)
	}
	return nil
}

// applyFunction is the kernel for a host's function, which overwrites its second operand.
func (c *comm) applyFunction(dst, a, b unsafe.Pointer, n int) {
	out, right := unsafe.Slice((*byte)(dst), n), unsafe.Slice((*byte)(b), n)
	if dst != a {
		kernel.Copy(out, right)
		callFunction(c.op, a, out)
		return
	}
	const tile = 32 << 10
	size := int(c.op.element_size)
	step := min(n, max(1, tile/size)*size)
	if len(c.scratch) < step {
		release(c.scratch)
		c.scratch = allocate(step)
	}
	for at := 0; at < n; at += step {
		sum := c.scratch[:copy(c.scratch[:step], right[at:])]
		callFunction(c.op, unsafe.Add(a, at), sum)
		copy(out[at:], sum)
	}
}
