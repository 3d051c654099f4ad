// Package agree finds out when ranks make different calls, and says how they differ.
//
// Every message carries the [Signature] of its call, which the receiver compares with its own. A [Watch] catches the
// ranks that disagree and receive nothing from each other. A [History] words the errors.
package agree

import (
	"fmt"
	"math/bits"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/kernel"
	"github.com/tutti/tutti/internal/plan"
)

// A Signature is what two ranks must agree on for one to use the other's message. Every message carries one.
type Signature struct {
	// In the low 48 bits, the bytes of the whole block that passes between the two. Above them, a digest of all
	// earlier calls: ranks that disagreed in a call in which neither took the other's message find out later.
	Extent uint64
	// From the low byte: one that is the sender's own, and need not agree; the kind; the operation; the type; 16 bits
	// of root; a flag; an element's size. A digest of whatever else shapes the algorithm is mixed into the upper half.
	What uint64
}

// LengthMask is the bits of an Extent that are a length.
const LengthMask = 1<<48 - 1

const flagBit = 1 << 48 // a reduction is ordered, or another call is internal

func mix(digest, value uint64) uint64 {
	return bits.RotateLeft64(digest^value, 23) * 0x9e3779b97f4a7c15
}

// SignatureOf leaves out the digest, and the lengths that depend on the pair of ranks.
func SignatureOf(call *coll.Call, size int) Signature {
	op := &call.Op
	s := Signature{
		Extent: uint64(plan.Length(call, size)),
		What:   uint64(call.Kind)<<8 | uint64(op.ID)<<16 | uint64(call.Root)<<32 | uint64(op.Size)<<49,
	}
	if op.Ordered {
		s.What |= flagBit
	}
	switch s.Concern(0); call.Kind {
	case coll.ReduceScatterv:
		s.What ^= digestOf(call.Src.Blocks)
	case coll.Allgatherv:
		s.What ^= digestOf(call.Dst.Blocks)
	}
	return s
}

// digestOf returns bits of What for counts that all ranks give.
func digestOf(blocks [][]byte) (digest uint64) {
	for _, block := range blocks {
		digest = mix(digest, uint64(len(block))+1)
	}
	return digest >> 32 << 32 &^ flagBit
}

func (s Signature) digest() uint64 { return s.Extent &^ LengthMask }

// Bytes returns the length of the block that the signature concerns.
func (s Signature) Bytes() int { return int(s.Extent & LengthMask) }

func (s Signature) kind() coll.Kind { return coll.Kind(s.What >> 8) }

// Agrees reports whether two ranks have made the same call, and the same calls before it.
func (s Signature) Agrees(t Signature) bool { return s.Extent == t.Extent && (s.What^t.What)>>8 == 0 }

// Concern gives the length of the block that the next message is a part of. It changes the signature only in a
// collective whose lengths depend on the pair of ranks.
func (s *Signature) Concern(bytes int) {
	if s.pairwise() {
		s.Extent = s.Extent&^LengthMask | uint64(bytes)
	}
}

// OneWay reports whether some ranks may finish the call without hearing from others.
func (s Signature) OneWay() bool {
	return s.kind().Rooted() || s.kind() == coll.Scan || s.kind() == coll.Exscan
}

func (s Signature) pairwise() bool {
	return uint32(1<<coll.Gatherv|1<<coll.Scatterv|1<<coll.Allgatherv|1<<coll.Alltoallv|1<<plan.Neighbor)>>s.kind()&1 != 0
}

func (s Signature) String() string {
	kind := s.kind()
	op, typ := kernel.SplitID(uint16(s.What >> 16))
	args := fmt.Sprintf("%d B", s.Bytes())
	switch {
	case kind == coll.Barrier:
		return "barrier"
	case !kind.Reduces() && s.What&flagBit != 0:
		return "split or dup"
	case s.pairwise() && s.Bytes() == 0:
		args = "…"
	case !kind.Reduces():
	case op == kernel.Custom || op == kernel.MinLoc || op == kernel.MaxLoc:
		args = fmt.Sprintf("%v, %s", op, args)
	default:
		args = fmt.Sprintf("%v, %d × %v", op, s.Bytes()/max(1, typ.Size()), typ)
	}
	if kind.Rooted() {
		args = fmt.Sprintf("root %d, %s", uint16(s.What>>32), args)
	}
	if kind == plan.Neighbor {
		return fmt.Sprintf("neighbor_alltoall(%s)", args)
	}
	return fmt.Sprintf("%v(%s)", kind, args)
}
