package main

// #include "engine.h"
import "C"

import (
	"runtime"
	"time"

	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/wait"
)

func lookOf(in *C.struct_attempt) engine.Look {
	return engine.Look{Pending: int(in.pending), Waited: time.Duration(in.waited)}
}

//export tuttiAdvance
func tuttiAdvance(in *C.struct_attempt, text *C.char) (code C.int) {
	defer contain(&code, text)
	c := commOf(in.call.comm)
	var done, moved bool
	var err error
	if !c.InCall() {
		if err = c.Usable(); err == nil {
			err = c.fill(in.call)
		}
	}
	if err == nil {
		done, moved, err = c.Advance(lookOf(in))
	}
	if in.done, in.moved = C.bool(done), C.bool(moved); err != nil {
		return report(c.Explain(nameOf(in.call), err), text)
	}
	if done && bool(in.call.may_learn) {
		in.call.short_steps = C.int(c.ShortSteps())
	}
	return C.TUTTI_OK
}

//export tuttiAttend
func tuttiAttend(in *C.struct_attendance, text *C.char) (code C.int) {
	defer contain(&code, text)
	switch world, work := commOf(in.world), in.work; in.duty {
	case C.ATTEND:
		world.dismiss = world.Attend(func() wait.Outcome {
			runtime.LockOSThread() // for good, since the library counts the threads that enter it
			return wait.Outcome(callAttendant(work))
		})
	case C.NUDGE:
		world.Nudge()
	default:
		world.dismiss()
	}
	return C.TUTTI_OK
}
