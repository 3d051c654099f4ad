package main

// #include "control.h"
import "C"

import (
	"errors"
	"math"
	"unsafe"

	"github.com/tutti/tutti/internal/fault"
)

var errShrunk = fault.Argument("the communicator has been shrunk; use the one that tutti_comm_shrink gave")

//export tuttiJobRank
func tuttiJobRank(in *C.struct_member, _ *C.char) C.int {
	in.rank = C.int(commOf(in.comm).JobRank(int(in.rank)))
	return C.TUTTI_OK
}

//export tuttiAbort
func tuttiAbort(in *C.struct_ending, text *C.char) (code C.int) {
	defer contain(&code, text)
	commOf(in.comm).Abort(errors.New(C.GoString(in.reason)))
	return C.TUTTI_OK
}

//export tuttiShrink
func tuttiShrink(in *C.struct_creation, text *C.char) (code C.int) {
	defer contain(&code, text)
	c := commOf(in.peer)
	if c.shrunk {
		return report(c.explain("shrink", errShrunk), text)
	}
	if err := c.checkNoMessages(); err != nil {
		return report(c.explain("shrink", err), text)
	}
	c.limits.cancelled.Store(0)
	survivors, err := c.Shrink(c.patience.renewed())
	if c.shrunk = errors.Is(c.Usable(), fault.ErrClosed); err != nil {
		return report(c.explain("shrink", errors.Join(err, survivors.Release())), text)
	}
	(&comm{Comm: survivors, host: c.host}).export(in.comm)
	return C.TUTTI_OK
}

//export tuttiAlloc
func tuttiAlloc(in *C.struct_allocation, text *C.char) (code C.int) {
	defer contain(&code, text)
	c := commOf(in.comm)
	if c.shrunk {
		return report(c.explain("alloc", errShrunk), text)
	}
	if in.bytes > math.MaxInt/2 {
		return report(c.explain("alloc", fault.New(fault.ErrNoMemory, "no machine holds %d bytes", in.bytes)), text)
	}
	memory, err := c.Process().Alloc(int(in.bytes))
	in.memory = unsafe.Pointer(unsafe.SliceData(memory))
	return report(c.explain("alloc", err), text)
}

//export tuttiDealloc
func tuttiDealloc(in *C.struct_allocation, text *C.char) (code C.int) {
	defer contain(&code, text)
	c := commOf(in.comm)
	return report(c.explain("free", c.Process().Free(bytesAt(&in.memory, 1))), text)
}

//export tuttiProgress
func tuttiProgress(in *C.struct_tutti_comm, text *C.char) (code C.int) {
	defer contain(&code, text)
	c := commOf(in)
	if c.shrunk {
		return report(c.explain("progress", errShrunk), text)
	}
	if c.host != nil {
		c.host.relay.serve()
	}
	p := c.Process()
	for moved := p.Transport != nil; moved; {
		moved = p.Transport.Drain()
	}
	if c.working.Load() > 0 {
		p.Node.Policy.Yield()
	}
	return C.TUTTI_OK
}
