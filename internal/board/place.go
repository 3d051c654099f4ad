package board

import (
	"unsafe"

	"github.com/tutti/tutti/internal/topo"
	"github.com/tutti/tutti/mpool"
)

// Place moves each member's slots and eager buffers to its own NUMA domain, as far as Linux lets it. The first member, in whose
// domain they start, calls it before the others join. Members are ranks of the node.
func (s *Space) Place(b Board, members []int) {
	if b.place == 0 {
		return
	}
	own := s.node.Domain(s.node.Rank).NUMA
	mem := mpool.Offset[byte](b.place).Slice(s.node.Segment, b.slots(len(members))*slotSize)
	topo.MovePages(mem, func(offset int) int32 {
		if writer := b.writerAt(offset/slotSize, len(members)); writer >= 0 && s.node.Domain(members[writer]).NUMA != own {
			return s.node.Domain(members[writer]).NUMA
		}
		return -1
	})
}

const slotSize = int(unsafe.Sizeof(Slot{}))

// writerAt returns the member whose ring or eager buffers lie so many slots into the board, or -1.
func (b Board) writerAt(slot, members int) int {
	eagerBuffers := b.slots(members) - members*b.eagerSlots
	switch rings := eagerBuffers - members*b.depth; {
	case slot >= eagerBuffers:
		return (slot - eagerBuffers) / b.eagerSlots
	case slot >= rings:
		return (slot - rings) / b.depth
	}
	return -1
}
