package fabric

import (
	"encoding/binary"

	"github.com/tutti/tutti/transport/internal/flow"
)

// A packet starts with its sender's rank (4 bytes), its kind (1) and, if it is part of the stream, its number (3).
type kind uint8

const (
	piece        kind = iota + 1 // bytes of the stream
	announcement                 // a ticket, and the bytes of the stream that come before its bulk
	fetched                      // the bulk has been pulled
	declined                     // the bulk cannot be pulled, and must come in pieces
)

const (
	headerSize = 8
	ticketSize = 24 // the bulk's length, address and key
	mostHead   = headerSize + 2*flow.HeaderSize + ticketSize
	numberMask = 1<<24 - 1
)

var wire = binary.LittleEndian

func putHeader(packet []byte, rank int, k kind, number uint32) {
	wire.PutUint64(packet, uint64(rank)|uint64(k)<<32|uint64(number)<<40)
}

func senderOf(packet []byte) uint32 { return wire.Uint32(packet) }
func kindOf(packet []byte) kind     { return kind(packet[4]) }
func numberOf(packet []byte) uint32 { return wire.Uint32(packet[4:]) >> 8 }

// An operation's id is its kind, and above that its slot or, for bulk, its rank.
func idOf(kind, index int) uint64 { return uint64(index)<<8 | uint64(kind) }
