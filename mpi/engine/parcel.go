//go:build cgo

package main

import (
	"encoding/binary"

	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/transport"
)

// A host's messages have no room for a label, so a parcel starts with a head: the label, the data's length, and the
// context, since a message that nobody took outlasts its communicator's tag. Short
// data follows in the same message, and long data in a second. A receive makes room for any first message, so that
// ranks which disagree on the length still read each other's label.
const (
	headSize  = 32
	mostShort = 2<<10 - headSize
)

// A parcel is a request that the host is carrying.
type parcel struct {
	*transport.Request
	incoming bool
	first    []byte    // room for the first message
	hosts    []request // the messages that are not done, in order
	room     [2]request
	headDone bool
}

func (h *host) takeParcel() *parcel {
	h.mu.Lock()
	defer h.mu.Unlock()
	n := len(h.parcels) - 1
	if n < 0 {
		return &parcel{first: allocate(headSize + mostShort)}
	}
	p := h.parcels[n]
	h.parcels = h.parcels[:n]
	return p
}

func (h *host) returnParcel(p *parcel) {
	h.mu.Lock()
	defer h.mu.Unlock()
	p.Request, h.parcels = nil, append(h.parcels, p)
}

func (p *parcel) start(h *host, r *transport.Request, incoming bool, tag int32) error {
	p.Request, p.incoming, p.hosts, p.headDone = r, incoming, p.room[:0], false
	short, first := len(r.Data) <= mostShort, p.first
	if !incoming {
		first = first[:0]
		for _, word := range [...]uint64{r.Label[0], r.Label[1], uint64(len(r.Data)), r.Context} {
			first = binary.LittleEndian.AppendUint64(first, word)
		}
		if short {
			first = append(first, r.Data...)
		}
	}
	for _, message := range [...][]byte{first, r.Data} {
		started, err := h.start(incoming, message, r.Peer, tag)
		if err != nil {
			return err
		}
		if p.hosts = append(p.hosts, started); short {
			break
		}
	}
	return nil
}

// advance reports whether the request is over. If it is not the message that was expected, one may be left to cancel.
func (p *parcel) advance(h *host) (over bool, _ error) {
	for len(p.hosts) > 0 {
		done, err := h.test(p.hosts[0], p.Peer)
		if !done {
			return false, nil
		}
		p.hosts = p.hosts[1:]
		switch head := p.incoming && !p.headDone; {
		case err != nil:
			return true, err
		case head && binary.LittleEndian.Uint64(p.first[24:]) != p.Context:
			return true, fault.New(fault.ErrMismatch, "rank %d made a call that this rank did not, on a communicator that has since been freed", p.Peer)
		case head && !p.readHead():
			return true, nil
		}
	}
	return true, nil
}

// readHead reports whether the message is the one that the receive's label expects.
func (p *parcel) readHead() bool {
	expected, word := p.Label, binary.LittleEndian.Uint64
	p.Label, p.Length, p.headDone = [2]uint64{word(p.first), word(p.first[8:])}, int(word(p.first[16:])), true
	if p.Label != expected || p.Length != len(p.Data) {
		return false
	}
	if p.Length <= mostShort {
		copy(p.Data, p.first[headSize:])
	}
	return true
}

// cancel withdraws the messages that are not done. If there are any the host may go on reading, so the parcel is never used again.
func (p *parcel) cancel(h *host) {
	for _, r := range p.hosts {
		h.cancel(r)
	}
}
