package main

// #include "engine.h"
import "C"

import (
	"unsafe"

	"github.com/tutti/tutti/internal/board"
	"github.com/tutti/tutti/internal/plan"
)

//export tuttiLearn
func tuttiLearn(in *C.struct_plan_export, text *C.char) (code C.int) {
	defer contain(&code, text)
	c := commOf(in.comm)
	if in.port != nil {
		*(*board.Express)(in.port) = c.Express(&c.pinner)
	}
	p, sig := c.LastPlan()
	in.plan.what, in.plan.length = C.uint64_t(sig.What), C.uint64_t(sig.Bytes())
	in.plan.count, in.plan.scratch = C.int(len(p.Loop)), C.int(p.Scratch)
	board.Shorten(unsafe.Slice((*board.ShortStep)(in.plan.steps), len(p.Loop)), p, sig)
	return C.TUTTI_OK
}

//export tuttiAssist
func tuttiAssist(in *C.struct_assist, text *C.char) (code C.int) {
	defer contain(&code, text)
	c, step := commOf(in.call.comm), (*board.ShortStep)(in.step)
	var data []byte
	if step != nil && step.Verb != plan.Take {
		data = bytesAt(&in.data, C.size_t(step.N))
	}
	var taken []byte
	var err error
	if in.attempt == nil {
		taken, err = c.Assist(c.patience.renewed(), step, data)
	} else {
		var done bool
		taken, done, err = c.TryStep(step, data, lookOf(in.attempt))
		in.attempt.done = C.bool(done)
	}
	if err != nil {
		return report(c.Explain(nameOf(in.call), err), text)
	}
	*(*uintptr)(unsafe.Pointer(&in.data)) = uintptr(unsafe.Pointer(unsafe.SliceData(taken)))
	return C.TUTTI_OK
}
