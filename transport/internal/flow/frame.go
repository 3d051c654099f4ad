package flow

import "encoding/binary"

// A stream is a series of frames, each a header and then size bytes.
type header struct {
	kind    kind
	size    int
	credit  int // spent by an opening, or given back by a repayment
	context uint64
	tag     int
	number  uint64 // of a message: how many the stream had opened before it. It travels in the place of tag.
	length  int
	label   [2]uint64
}

type kind uint8

const (
	opening     kind = iota + 1 // the envelope of a message, and the start of its data
	sequel                      // more data of the message with that number
	clearToSend                 // asks for all the rest of the message with that number
	repayment                   // gives credit back
	watch                       // asks to be told when the context is forgotten
	closing                     // the context is forgotten; the bytes are the cause, if any
	goodbye                     // the rank has closed, and nothing follows
	notice                      // a network.Notice
)

const (
	// HeaderSize is how much a carrier can read after a Room without reading into the next.
	HeaderSize = 48
	// MostFrame bounds the wait of a clear-to-send, and what Forget may have to copy, since a frame cannot be
	// interrupted. A quarter of this made long exchanges over loopback a tenth slower.
	MostFrame = 2 << 20
)

// A Rest is what follows the current frame in its message's buffer.
type Rest struct {
	Message   uint64 // not 0, and no other message's in the stream
	NextFrame []byte // or more, if that turns out shorter
}

func restOf(number uint64, data []byte) Rest {
	return Rest{number + 1, data[:min(len(data), MostFrame)]}
}

var wire = binary.LittleEndian

func (h *header) appendTo(b []byte) []byte {
	b = wire.AppendUint64(b, uint64(h.kind)|uint64(h.size)<<8|uint64(h.credit)<<32)
	b = wire.AppendUint64(b, h.context)
	b = wire.AppendUint64(b, uint64(h.tag)|h.number)
	b = wire.AppendUint64(b, uint64(h.length))
	b = wire.AppendUint64(b, h.label[0])
	return wire.AppendUint64(b, h.label[1])
}

// decode reads a header, and reports whether its lengths are within bounds.
func (h *header) decode(b *[HeaderSize]byte) bool {
	first := wire.Uint64(b[:])
	h.kind, h.size, h.credit = kind(first), int(uint32(first)>>8), int(first>>32)
	h.context, h.number = wire.Uint64(b[8:]), wire.Uint64(b[16:])
	h.tag, h.length = int(h.number), int(wire.Uint64(b[24:]))
	h.label = [2]uint64{wire.Uint64(b[32:]), wire.Uint64(b[40:])}
	switch h.kind {
	case opening:
		covered := h.credit - envelopeCost
		return h.length >= 0 && h.size <= MostFrame && (h.credit == 0 && h.size == 0 || h.size <= covered && covered <= h.length)
	case sequel:
		return h.size <= MostFrame
	case closing:
		return h.size <= mostCause
	case clearToSend, repayment, watch, goodbye, notice:
		return h.size == 0
	}
	return false
}
