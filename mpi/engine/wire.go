//go:build cgo

package main

import (
	"slices"

	"github.com/tutti/tutti/internal/bootstrap"
	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/transport"
)

// A wire carries one communicator's collectives over the host's point-to-point.
//
// A host may have few communicators to give, so tags keep Tutti's apart.
type wire struct {
	host    *host
	tag     int32
	pending []*parcel
	broken  bool // messages with its tag may be left over
}

const (
	worldTag = 0
	noTag    = 32767 // the least that any MPI's greatest tag can be
)

// newWire has the members agree on a tag that all have free. Each holds its lowest, and tries again from the highest of
// those until they are the same. So threads may do this at once.
func (h *host) newWire(combine bootstrap.Combine) (*wire, error) {
	for from := int32(worldTag + 1); ; {
		w := &wire{host: h, tag: h.takeTag(from)}
		ends := []int32{w.tag, noTag - w.tag}
		err := combine(engine.Bytes(ends), bootstrap.Max)
		if from = ends[0]; err == nil && from == noTag {
			err = fault.New(fault.ErrNoMemory, "a rank has no tag left for another communicator; free some")
		}
		if err == nil && from == noTag-ends[1] {
			return w, nil
		}
		if w.release(); err != nil {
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
func (w *wire) release() {
	if w == nil || w.broken {
		return
	}
	w.host.mu.Lock()
	defer w.host.mu.Unlock()
	w.host.tags[w.tag/64] &^= 1 << (w.tag % 64)
}

func (w *wire) Send(r *transport.Request) error {
	w.start(false, r)
	return nil
}

func (w *wire) Receive(r *transport.Request) { w.start(true, r) }

func (w *wire) start(incoming bool, r *transport.Request) {
	p := w.host.takeParcel()
	if err := p.start(w.host, r, incoming, w.tag); err != nil {
		w.finish(p, err)
		return
	}
	w.pending = append(w.pending, p)
}

func (w *wire) Poll() {
	w.pending = slices.DeleteFunc(w.pending, func(p *parcel) bool {
		over, err := p.advance(w.host)
		if over {
			w.finish(p, err)
		}
		return over
	})
}

func (w *wire) finish(p *parcel, err error) {
	r := p.Request
	if p.cancel(w.host); len(p.hosts) == 0 {
		w.host.returnParcel(p)
	}
	r.Err = err
	r.Done.Store(true)
}

func (w *wire) Forget(_ uint64, cause error) {
	for _, p := range w.pending {
		p.cancel(w.host)
	}
	w.pending, w.broken = nil, w.broken || cause != nil
}
