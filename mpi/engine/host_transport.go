//go:build cgo

package main

import (
	"slices"

	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/kernel/element"
	"github.com/tutti/tutti/internal/launcher"
	"github.com/tutti/tutti/transport"
)

// A hostTransport carries one communicator's collectives over the host's point-to-point.
//
// A host may have few communicators to give, so tags keep Tutti's apart.
type hostTransport struct {
	host    *host
	tag     int32
	pending []*hostRequest
	broken  bool // messages with its tag may be left over
	relayed bool // a request's work is using it
}

const (
	worldTag = 0
	noTag    = 32767 // the least that any MPI's greatest tag can be
)

// newTransport has the members agree on a tag that all have free. Each holds its lowest, and tries again from the highest of
// those until they are the same. So threads may do this at once.
func (h *host) newTransport(combine launcher.Combine) (*hostTransport, error) {
	for from := int32(worldTag + 1); ; {
		t := &hostTransport{host: h, tag: h.takeTag(from)}
		ends := []int32{t.tag, noTag - t.tag}
		err := combine(element.Bytes(ends), launcher.Max)
		if from = ends[0]; err == nil && from == noTag {
			err = fault.New(fault.ErrNoMemory, "a rank has no tag left for another communicator; free some")
		}
		if err == nil && from == noTag-ends[1] {
			return t, nil
		}
		if t.release(); err != nil {
			return nil, err
		}
	}
}

func (h *host) takeTag(from int32) int32 {
	h.mu.Lock()
	defer h.mu.Unlock()
	for from < noTag && h.tags[from/64]>>(from%64)&1 != 0 {
		from++
	}
	h.tags[from/64] |= 1 << (from % 64)
	return from
}

// release gives the tag back.
func (t *hostTransport) release() {
	if t == nil || t.broken {
		return
	}
	t.host.mu.Lock()
	defer t.host.mu.Unlock()
	t.host.tags[t.tag/64] &^= 1 << (t.tag % 64)
}

func (t *hostTransport) Send(r *transport.Request) error {
	t.start(false, r)
	return nil
}

func (t *hostTransport) Receive(r *transport.Request) { t.start(true, r) }

func (t *hostTransport) start(incoming bool, r *transport.Request) {
	if t.relayed {
		t.host.relay.order(func() { t.startNow(incoming, r) })
	} else {
		t.startNow(incoming, r)
	}
}

func (t *hostTransport) startNow(incoming bool, r *transport.Request) {
	q := t.host.takeRequest()
	if err := q.start(t.host, r, incoming, t.tag); err != nil {
		t.finish(q, err)
		return
	}
	t.pending = append(t.pending, q)
}

func (t *hostTransport) Poll() {
	if !t.relayed {
		t.poll()
	}
}

func (t *hostTransport) poll() {
	t.pending = slices.DeleteFunc(t.pending, func(q *hostRequest) bool {
		over, err := q.advance(t.host)
		if over {
			t.finish(q, err)
		}
		return over
	})
}

func (t *hostTransport) finish(q *hostRequest, err error) {
	r := q.Request
	if q.cancel(t.host); len(q.handles) == 0 {
		t.host.returnRequest(q)
	}
	r.Err = err
	r.Done.Store(true)
}

func (t *hostTransport) Forget(_ uint64, cause error) {
	if t.relayed {
		t.host.relay.orderAndWait(func() { t.forget(cause) })
	} else {
		t.forget(cause)
	}
}

func (t *hostTransport) forget(cause error) {
	for _, q := range t.pending {
		q.cancel(t.host)
	}
	t.pending, t.broken = nil, t.broken || cause != nil
}
