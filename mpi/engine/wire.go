//go:build cgo

package main

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/tutti/tutti/internal/transport"
)

// A wire carries one communicator's collectives over the host's point-to-point.
//
// A host may have few communicators to give, so tags keep Tutti's apart. Each rank picks the tag under which it
// receives, and the ranks need not agree on one that all have free.
type wire struct {
	host     *host
	tag      int32
	peers    []peer // by rank; nil for the world
	untagged bool   // some member has no tag
	pending  []*parcel
	broken   bool // messages with its tag may be left over
}

type peer struct {
	rank int
	tag  int32
}

const (
	worldTag = 0
	noTag    = 32767 // the least that any MPI's greatest tag can be
)

func (h *host) newWire() *wire {
	h.mu.Lock()
	defer h.mu.Unlock()
	if n := len(h.freeTags); n > 0 {
		tag := h.freeTags[n-1]
		h.freeTags = h.freeTags[:n-1]
		return &wire{host: h, tag: tag}
	}
	h.lastTag = min(h.lastTag+1, noTag)
	return &wire{host: h, tag: h.lastTag}
}

// release gives the tag back.
func (w *wire) release() {
	if w == nil || w.tag == worldTag || w.tag == noTag || w.broken {
		return
	}
	w.host.mu.Lock()
	defer w.host.mu.Unlock()
	w.host.freeTags = append(w.host.freeTags, w.tag)
}

// withTags returns an allgather among the members that also carries their tags.
func (w *wire) withTags(members []int, allgather func([]byte) ([]byte, error)) func([]byte) ([]byte, error) {
	return func(own []byte) (all []byte, err error) {
		tagged, err := allgather(binary.NativeEndian.AppendUint32(slices.Clip(own), uint32(w.tag)))
		for block := range slices.Chunk(tagged, len(own)+4) {
			tag := int32(binary.NativeEndian.Uint32(block[len(own):]))
			w.peers, w.untagged = append(w.peers, peer{members[len(w.peers)], tag}), w.untagged || tag == noTag
			all = append(all, block[:len(own)]...)
		}
		slices.SortFunc(w.peers, func(a, b peer) int { return cmp.Compare(a.rank, b.rank) })
		return all, err
	}
}

func (w *wire) Send(r *transport.Request) error {
	tag := int32(worldTag)
	if i, found := slices.BinarySearchFunc(w.peers, r.Peer, func(p peer, rank int) int { return cmp.Compare(p.rank, rank) }); found {
		tag = w.peers[i].tag
	}
	w.start(false, r, tag)
	return nil
}

func (w *wire) Receive(r *transport.Request) { w.start(true, r, w.tag) }

func (w *wire) start(incoming bool, r *transport.Request, tag int32) {
	p := w.host.takeParcel()
	if err := p.start(w.host, r, incoming, tag); err != nil {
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
