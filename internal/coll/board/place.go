package board

import (
	"unsafe"

	"github.com/tutti/tutti/internal/mpool"
)

// Place moves each member's slots and pockets to its own NUMA domain, as far as Linux lets it. The founder, in whose
// domain they start, calls it before the others join. Members are ranks of the node.
func (s *Space) Place(b Board, members []int) {
	if b.place == 0 {
		return
	}
	own := s.node.Domain(s.node.Rank).NUMA
	mem := mpool.Offset[byte](b.place).Slice(s.node.Segment, b.slots(len(members))*slotSize)
	mpool.Move(mem, func(offset int) int32 {
		if writer := b.writerAt(offset/slotSize, len(members)); writer >= 0 && s.node.Domain(members[writer]).NUMA != own {
			return s.node.Domain(members[writer]).NUMA
		}
		return -1
	})
}

const slotSize = int(unsafe.Sizeof(Slot{}))

// writerAt returns the member whose ring or pockets lie so many slots into the board, or -1.
func (b Board) writerAt(slot, members int) int {
	pockets := b.slots(members) - members*b.pocketed
	switch rings := pockets - members*b.depth; {
	case slot >= pockets:
		return (slot - pockets) / b.pocketed
	case slot >= rings:
		return (slot - rings) / b.depth
	}
	return -1
}
