package main

/*
#include <stdint.h>
#include <stdlib.h>
#include "engine.h"

// Go cannot call through a C pointer. A request is a word to it, since a host's need not be a valid pointer.

static int call_allgather(tutti_allgather_fn *f, uintptr_t context, void *dst, void *src, size_t bytes)
{
	return f((void *)context, dst, src, bytes);
}

static int call_combine(combine_fn *f, uintptr_t context, void *words, size_t bytes, bool by_maximum)
{
	return f((void *)context, words, bytes / sizeof(uint32_t), by_maximum);
}

static void call_function(const tutti_op *op, void *in, void *inout, size_t bytes)
{
	op->function(op->context, in, inout, bytes / op->element_size);
}

static void call_convert(const struct gapped *g, bool unpacks, size_t from, void *packed, size_t bytes)
{
	g->convert(g, unpacks, from, packed, bytes);
}

static void call_work(struct tutti_request *r) { r->run(r); }

static int call_attendant(int (*work)(void)) { return work(); }

static bool call_arrived(struct members *m) { return m->arrived(m); }

typedef struct { uintptr_t words[sizeof(tutti_host) / sizeof(uintptr_t)]; } opaque_host;
#define HOST ((const tutti_host *)h)

static void call_progress(opaque_host *h) { HOST->progress(HOST->context); }

static bool call_interrupted(opaque_host *h) { return HOST->interrupted && HOST->interrupted(HOST->context); }

typedef struct { int code, done; uintptr_t request; size_t bytes; } outcome;

static outcome call_start(opaque_host *h, bool incoming, void *data, size_t bytes, int peer, int tag)
{
	void *request = NULL;
	int code = incoming ? HOST->receive(HOST->context, data, bytes, peer, tag, &request)
	                    : HOST->send(HOST->context, data, bytes, peer, tag, &request);
	return (outcome){.code = code, .request = (uintptr_t)request};
}

static outcome call_test(opaque_host *h, uintptr_t request)
{
	outcome o = {0};
	o.code = HOST->test(HOST->context, (void *)request, &o.done, &o.bytes);
	return o;
}

static void call_cancel(opaque_host *h, uintptr_t request) { HOST->cancel(HOST->context, (void *)request); }
*/
import "C"

import (
	"fmt"
	"slices"
	"sync"
	"unsafe"

	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/launcher"
	"github.com/tutti/tutti/internal/plan/executor"
)

// A host is a copy of a tutti_host.
type host struct {
	c     C.opaque_host
	relay relay

	mu    sync.Mutex
	tags  [noTag/64 + 1]uint64 // a bit for each that is taken
	spare []*hostRequest       // for reuse
}

func newHost(from *C.tutti_host) *host { return &host{c: *(*C.opaque_host)(unsafe.Pointer(from))} }

// allocate returns memory that a host may be given, which Go's is not: see [scratch.Memory].
func allocate(n int) []byte {
	const alignment = 64
	memory := C.aligned_alloc(alignment, C.size_t(n+alignment)&^(alignment-1))
	if memory == nil {
		panic(fault.New(fault.ErrNoMemory, "the process is out of memory"))
	}
	return unsafe.Slice((*byte)(memory), n)
}

func release(allocated []byte) { C.free(unsafe.Pointer(unsafe.SliceData(allocated))) }

func (h *host) progress() {
	C.call_progress(&h.c)
	h.relay.serve()
}

func (h *host) interrupted() bool { return bool(C.call_interrupted(&h.c)) }

// A handle is the host's name for a send or a receive.
type handle uintptr

func (h *host) start(incoming bool, data []byte, peer int, tag int32) (handle, error) {
	o := C.call_start(&h.c, C.bool(incoming), unsafe.Pointer(unsafe.SliceData(data)), C.size_t(len(data)), C.int(peer), C.int(tag))
	return handle(o.request), messageError(o.code, peer)
}

func (h *host) test(r handle, peer int) (done bool, err error) {
	o := C.call_test(&h.c, C.uintptr_t(r))
	return o.done != 0 || o.code != 0, messageError(o.code, peer)
}

func (h *host) cancel(r handle) { C.call_cancel(&h.c, C.uintptr_t(r)) }

func messageError(code C.int, peer int) error {
	if code == 0 {
		return nil
	}
	return fmt.Errorf("the host failed with code %d on a message to or from rank %d, which may have died or made a different call", code, peer)
}

// combineOf uses the first function, unless that is null.
func combineOf(f *C.combine_fn, allgather *C.tutti_allgather_fn, context *unsafe.Pointer, ranks int) launcher.Combine {
	word := *(*C.uintptr_t)(unsafe.Pointer(context))
	if f == nil {
		return launcher.ByAllgather(allgatherOf(allgather, word, ranks))
	}
	return func(words []byte, by launcher.Operation) error {
		lent := allocate(len(words))
		defer release(lent)
		copy(lent, words)
		if code := C.call_combine(f, word, unsafe.Pointer(&lent[0]), C.size_t(len(lent)), by == launcher.Max); code != 0 {
			return fmt.Errorf("the host's allreduce failed with code %d", code)
		}
		copy(words, lent)
		return nil
	}
}

func allgatherOf(f *C.tutti_allgather_fn, word C.uintptr_t, ranks int) func([]byte) ([]byte, error) {
	return func(own []byte) ([]byte, error) {
		n := ranks * len(own)
		lent := allocate(n + len(own))
		defer release(lent)
		copy(lent[n:], own)
		if code := C.call_allgather(f, word, unsafe.Pointer(&lent[0]), unsafe.Pointer(&lent[n]), C.size_t(len(own))); code != 0 {
			return nil, fmt.Errorf("the host's allgather failed with code %d", code)
		}
		return slices.Clone(lent[:n]), nil
	}
}

func callFunction(op *C.tutti_op, in unsafe.Pointer, inout []byte) {
	C.call_function(op, in, unsafe.Pointer(&inout[0]), C.size_t(len(inout)))
}

func callAttendant(work *[0]byte) int { return int(C.call_attendant(work)) }

func haveArrived(m *C.struct_members) bool { return bool(C.call_arrived(m)) }

func runWork(r *C.struct_tutti_request) { C.call_work(r) }

func gappedOf(g *C.struct_gapped) executor.Gapped {
	if g.convert == nil {
		return executor.Gapped{}
	}
	converter := func(unpacks C.bool) func(int, []byte) {
		return func(from int, packed []byte) {
			C.call_convert(g, unpacks, C.size_t(from), unsafe.Pointer(unsafe.SliceData(packed)), C.size_t(len(packed)))
		}
	}
	return executor.Gapped{Pack: converter(false), Unpack: converter(true), IsInput: bool(g.is_input), IsOutput: bool(g.is_output)}
}
