package main

// #include "control.h"
import "C"

import (
	"context"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/tutti/tutti/internal/fault"
)

// limits is a struct limits, as Go reads it.
type limits struct {
	timeout   atomic.Int64
	cancelled atomic.Int32
}

var _ [unsafe.Sizeof(limits{})]byte = [C.sizeof_struct_limits]byte{}

func (l *limits) forC() *C.struct_limits { return (*C.struct_limits)(unsafe.Pointer(l)) }

// A patience is the context of one call at a time. It has no timer and no channel, which would cost a short call more
// than all the rest: the engine's waits ask for its Err again and again, once they have lasted a millisecond.
type patience struct {
	*limits
	host *host // nil without one, and on Tutti's own threads

	waits      bool // the current call has asked, and the rest is set
	since, ask time.Time
	err        error
}

const askHostEvery = 40 * time.Millisecond

var (
	errCancelled   = fault.New(context.Canceled, "was cancelled")
	errInterrupted = fault.New(context.Canceled, "was interrupted")
)

// renewed returns the context for a new call.
func (p *patience) renewed() context.Context {
	p.waits = false
	return p
}

func (p *patience) Err() error {
	now := time.Now()
	if !p.waits {
		p.waits, p.since, p.ask, p.err = true, now, now.Add(askHostEvery), nil
	}
	switch timeout := time.Duration(p.timeout.Load()); {
	case p.err != nil:
	case p.cancelled.Load() != 0:
		p.err = errCancelled
	case timeout > 0 && now.Sub(p.since) >= timeout:
		p.err = fault.New(context.DeadlineExceeded, "timed out (the timeout is %v)", timeout)
	case p.host != nil && now.After(p.ask):
		if p.ask = now.Add(askHostEvery); p.host.interrupted() {
			p.err = errInterrupted
		}
	}
	return p.err
}

func (*patience) Deadline() (time.Time, bool) { return time.Time{}, false }
func (*patience) Done() <-chan struct{}       { return nil }
func (*patience) Value(any) any               { return nil }
