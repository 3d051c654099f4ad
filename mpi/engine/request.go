package main

// #include "engine.h"
import "C"

import (
	"context"
	"runtime"
	"runtime/cgo"

	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/fault"
)

// A request is the Go half of a tutti_request: a task or a message.
type request interface {
	start() error
	test() (done bool)
	wait() error
	release() error
}

var errRunning = fault.Argument("the request is still running; wait for it first")

func lend(to *C.struct_tutti_request, r request) { to.engine = C.uintptr_t(cgo.NewHandle(r)) }

//export tuttiRequest
func tuttiRequest(in *C.struct_order, text *C.char) (code C.int) {
	defer contain(&code, text)
	if in.verb == C.CREATE {
		lend(in.request, newTask(in.request))
		return C.TUTTI_OK
	}
	var err error
	switch r := cgo.Handle(in.request.engine).Value().(request); in.verb {
	case C.START:
		err = r.start()
	case C.TEST:
		in.done = C.bool(r.test())
	case C.WAIT:
		err = r.wait()
	case C.RELEASE:
		if err = r.release(); err == nil {
			cgo.Handle(in.request.engine).Delete()
		}
	}
	return report(err, text)
}

// A task is a request whose work is a function of the host's.
type task struct {
	*engine.Request
	comm  *comm
	given comm
}

func newTask(r *C.struct_tutti_request) *task {
	c := commOf(r.comm)
	t := &task{comm: c}
	t.given.patience.limits = c.patience.limits
	wake := c.Process().Node.Mail(c.Process().Node.Rank).Ring
	t.Request = c.Prepare(func(_ context.Context, given *engine.Comm) error {
		defer c.working.Add(-1)
		if t.given.Comm == nil {
			runtime.LockOSThread() // for good, since the library counts the threads that enter it
		}
		t.given.Comm = given
		c.transport.during(func() { runWork(r) }, wake)
		return nil
	})
	r.given.engine = t.given.hold(t)
	return t
}

func (t *task) start() error {
	t.comm.working.Add(1)
	err := t.Start()
	if err != nil {
		t.comm.working.Add(-1)
	}
	return t.comm.explain("start", err)
}

func (t *task) test() bool { return t.Test() }

func (t *task) wait() error { return t.Wait(t.comm.patience.renewed()) }

func (t *task) release() error {
	if !t.Done() {
		return t.comm.explain("free", errRunning)
	}
	t.given.letGo()
	return nil
}
