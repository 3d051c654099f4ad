package launcher

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/tutti/tutti/internal/fault"
)

// A Combine is an allreduce in place, of unsigned words of 32 bits in the machine's order.
type Combine func(words []byte, by Operation) error

// An Operation is one that a Combine has.
type Operation int

// The operations.
const (
	Or Operation = iota
	Max
)

const wordSize = 4

var native = binary.NativeEndian

// ByAllgather returns a Combine for a host that has only an allgather, which returns all ranks' bytes one after the other.
// A rank sends only the run of its words that are not zero, behind their offset.
func ByAllgather(allgather func(own []byte) ([]byte, error)) Combine {
	return func(words []byte, by Operation) error {
		from := (len(words) - len(bytes.TrimLeft(words, "\x00"))) / wordSize * wordSize
		run := bytes.TrimRight(words[from:], "\x00")
		lengths, err := allgather(native.AppendUint32(nil, uint32(len(run))))
		longest := 0
		for length := range slices.Chunk(lengths, wordSize) {
			longest = max(longest, int(native.Uint32(length)))
		}
		if err != nil || longest == 0 {
			return err
		}
		own := make([]byte, (longest+2*wordSize-1)/wordSize*wordSize)
		native.PutUint32(own, uint32(from))
		copy(own[wordSize:], run)
		all, err := allgather(own)
		for block := range slices.Chunk(all, len(own)) {
			to := words[native.Uint32(block):]
			for at := 0; at < min(len(to), len(block)-wordSize); at += wordSize {
				word, other := native.Uint32(to[at:]), native.Uint32(block[wordSize+at:])
				if by == Or {
					other |= word
				}
				native.PutUint32(to[at:], max(word, other))
			}
		}
		return err
	}
}

// Hosted returns the identity of a rank inside another runtime, whose Combine is private to the job.
func Hosted(rank, size int, combine Combine) Identity {
	return Identity{Rank: rank, Size: size, StartedBy: "a host runtime", Launcher: &guest{rank: rank, size: size, combine: combine}}
}

// A guest is the launcher inside a host. It spends a bit on each rank, and a slot on each that has a record.
type guest struct {
	rank, size int
	combine    Combine

	publishers []int32
	slots      []byte // of equal size: a length, and a record
}

func (g *guest) Fence(_ context.Context, record []byte, failure error) error {
	precedence := 0
	if failure != nil {
		record, precedence = append([]byte{byte(fault.CodeOf(failure))}, ofRank(g.rank, failure).Error()...), g.size-g.rank
	}
	head := native.AppendUint32(native.AppendUint32(nil, uint32(len(record))), uint32(precedence))
	if err := g.combine(head, Max); err != nil {
		return err
	}
	longest, failed := int(native.Uint32(head)), g.size-int(native.Uint32(head[wordSize:]))
	if g.publishers = nil; longest == 0 {
		return nil
	}
	if failed < g.size {
		g.publishers = []int32{int32(failed)}
	} else if err := g.findPublishers(len(record) > 0); err != nil {
		return err
	}

	g.slots = make([]byte, len(g.publishers)*(1+(longest+wordSize-1)/wordSize)*wordSize)
	if slot := g.slot(g.rank); slot != nil {
		native.PutUint32(slot, uint32(copy(slot[wordSize:], record)))
	}
	if err := g.combine(g.slots, Or); err != nil || failed == g.size {
		return err
	}
	record = g.record(failed)
	return cmp.Or(failure, fault.New(fault.Code(record[0]).Kind(), "%s", record[1:]))
}

func (g *guest) findPublishers(publishes bool) error {
	flags := make([]byte, (g.size+31)/32*wordSize)
	if publishes {
		flags[g.rank/8] = 1 << (g.rank % 8)
	}
	err := g.combine(flags, Or)
	for i, flag := range flags {
		for ; flag != 0; flag &= flag - 1 {
			g.publishers = append(g.publishers, int32(8*i+bits.TrailingZeros8(flag)))
		}
	}
	return err
}

func (g *guest) slot(rank int) []byte {
	i, found := slices.BinarySearch(g.publishers, int32(rank))
	if !found {
		return nil
	}
	return g.slots[i*len(g.slots)/len(g.publishers):]
}

func (g *guest) record(rank int) []byte {
	slot := g.slot(rank)
	if slot == nil {
		return nil
	}
	return slot[wordSize:][:native.Uint32(slot)]
}

func (g *guest) Get(_ context.Context, rank int) ([]byte, error) { return g.record(rank), nil }

func (g *guest) Close(context.Context) { g.publishers, g.slots = nil, nil }
