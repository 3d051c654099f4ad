package fabric

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The slab has so many slots to receive into, and half as many to send from, unless locked memory is short.
const (
	mostReceiveSlots  = 64
	leastReceiveSlots = 2
)

// A slab is the memory of all packets. It lies outside the heap, and stays registered. It is a shared mapping,
// which a fork cannot part from the pages that the device uses.
type slab struct {
	mem      []byte
	region   Region
	slotSize int

	vacant []int   // receive slots that are not with the device
	free   []int   // send slots
	share  int     // how many of those one peer may hold, so that a stopped one does not block the others
	owners []owner // by slot
}

// An owner is the link whose packet is in a send slot. A slot that is taken back from the device gets a new round,
// by which a late completion is known.
type owner struct {
	link  *link
	round int
}

func (s *slab) open(device Device, packet int) (err error) {
	s.slotSize = (packet + 63) &^ 63
	for receives := mostReceiveSlots; receives >= leastReceiveSlots; receives /= 2 {
		slots := receives + receives/2
		if s.mem, err = unix.Mmap(-1, 0, slots*s.slotSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_ANON); err != nil {
			return fmt.Errorf("cannot map memory for packets: %w", err)
		}
		if s.region, err = device.Register(s.mem, true); err == nil {
			s.owners, s.share = make([]owner, slots), max(1, receives/8)
			for slot := range slots {
				if slot < receives {
					s.vacant = append(s.vacant, slot)
				} else {
					s.free = append(s.free, slot)
				}
			}
			return nil
		}
		s.unmap()
	}
	return err
}

func (s *slab) unmap() { _ = unix.Munmap(s.mem) } // fails only for what is not mapped

func (s *slab) bytes(slot int) []byte { return s.mem[slot*s.slotSize:][:s.slotSize] }

func (s *slab) op(kind, slot, length int) Op {
	return Op{
		ID: idOf(kind, s.owners[slot].round*len(s.owners)+slot), Kind: uint32(kind),
		Address: address(s.bytes(slot)), Length: uint64(length), Handle: s.region.Handle,
	}
}

// draft returns the slot in which a link's next packet may be written, or nil.
func (s *slab) draft(l *link) []byte {
	if len(s.free) == 0 || l.slots >= s.share {
		return nil
	}
	return s.bytes(s.free[len(s.free)-1])
}

// occupy keeps the drafted slot for a link.
func (s *slab) occupy(l *link) {
	last := len(s.free) - 1
	s.owners[s.free[last]].link, s.free = l, s.free[:last]
	l.slots++
}

// release frees the slot of a completion, and returns its link, or nil if it had been taken back.
func (s *slab) release(index int) *link {
	slot := index % len(s.owners)
	o := &s.owners[slot]
	l := o.link
	if l == nil || o.round != index/len(s.owners) {
		return nil
	}
	o.link, s.free = nil, append(s.free, slot)
	l.slots--
	return l
}

// takeBack frees a link's slots, though the device has not finished with them.
func (s *slab) takeBack(l *link) {
	for slot := range s.owners {
		if o := &s.owners[slot]; o.link == l {
			s.release(o.round*len(s.owners) + slot)
			o.round++
		}
	}
}

func address(b []byte) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(b)))) }

// spares keeps a few buffers for what arrives before it can be used.
type spares [][]byte

func (s *spares) get(length int) []byte {
	for i, b := range *s {
		if last := len(*s) - 1; length <= cap(b) && cap(b) <= 2*length+4<<10 {
			(*s)[i], (*s)[last], *s = (*s)[last], nil, (*s)[:last]
			return b[:length]
		}
	}
	return make([]byte, length)
}

func (s *spares) put(b []byte) {
	const mostBuffers, mostBytes = 64, 4 << 20
	total := cap(b)
	for _, other := range *s {
		total += cap(other)
	}
	// Starting afresh keeps sizes that are no longer sent from holding the room for ever.
	if len(*s) == mostBuffers || total > mostBytes {
		clear(*s)
		*s = (*s)[:0]
	}
	*s = append(*s, b)
}
