//go:build cgo

package main

import (
	"encoding/binary"

	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/transport"
)

// A host's messages have no room for a label, so the first starts with a header: the label, the data's length, and the
// context, since a message that nobody took outlasts its communicator's tag. Short data follows in the same message, and
// long data in a second. A receive makes room for any first message, so that ranks which disagree on the length still
// read each other's label.
const (
	headerSize = 32
	mostShort  = 2<<10 - headerSize
)

// A hostRequest is a send or a receive that the host carries, in one message or two.
type hostRequest struct {
	*transport.Request
	incoming   bool
	first      []byte   // room for the first message
	handles    []handle // the messages that are not done, in order
	room       [2]handle
	headerDone bool
}

func (h *host) takeRequest() *hostRequest {
	h.mu.Lock()
	defer h.mu.Unlock()
	n := len(h.spare) - 1
	if n < 0 {
		return &hostRequest{first: allocate(headerSize + mostShort)}
	}
	q := h.spare[n]
	h.spare = h.spare[:n]
	return q
}

func (h *host) returnRequest(q *hostRequest) {
	h.mu.Lock()
	defer h.mu.Unlock()
	q.Request, h.spare = nil, append(h.spare, q)
}

func (q *hostRequest) start(h *host, r *transport.Request, incoming bool, tag int32) error {
	q.Request, q.incoming, q.handles, q.headerDone = r, incoming, q.room[:0], false
	short, first := len(r.Data) <= mostShort, q.first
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
		if q.handles = append(q.handles, started); short {
			break
		}
	}
	return nil
}

// advance reports whether the request is over. If it is not the message that was expected, one may be left to cancel.
func (q *hostRequest) advance(h *host) (over bool, _ error) {
	for len(q.handles) > 0 {
		done, err := h.test(q.handles[0], q.Peer)
		if !done {
			return false, nil
		}
		q.handles = q.handles[1:]
		switch header := q.incoming && !q.headerDone; {
		case err != nil:
			return true, err
		case header && binary.LittleEndian.Uint64(q.first[24:]) != q.Context:
			return true, fault.New(fault.ErrMismatch, "rank %d made a call that this rank did not, on a communicator that has since been freed", q.Peer)
		case header && !q.readHeader():
			return true, nil
		}
	}
	return true, nil
}

// readHeader reports whether the message is the one that the receive's label expects.
func (q *hostRequest) readHeader() bool {
	expected, word := q.Label, binary.LittleEndian.Uint64
	q.Label, q.Length, q.headerDone = [2]uint64{word(q.first), word(q.first[8:])}, int(word(q.first[16:])), true
	if q.Label != expected || q.Length != len(q.Data) {
		return false
	}
	if q.Length <= mostShort {
		copy(q.Data, q.first[headerSize:])
	}
	return true
}

// cancel withdraws the messages that are not done. If there are any the host may go on reading, so q is never used again.
func (q *hostRequest) cancel(h *host) {
	for _, r := range q.handles {
		h.cancel(r)
	}
}
