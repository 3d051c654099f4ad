package bootstrap

import (
	"context"
	"encoding/binary"
	"iter"

	"github.com/tutti/tutti/internal/launcher"
	"github.com/tutti/tutti/internal/ranks"
)

// A Modex is what the nodes of a job tell each other: one Record each, in the order of their lowest ranks.
type Modex []byte

// A Record describes a node. It says nothing of the segment, and its length does not grow with the node's ranks as
// long as they are evenly spaced.
type Record struct {
	Ranks    iter.Seq[int] // in rising order; the first is the node's leader
	Host     string
	Endpoint []byte // what Config.Enter has returned on the leader
}

func encodeRecord(members ranks.List, host string, endpoint []byte) []byte {
	return appendField(appendField(appendRanks(nil, members), []byte(host)), endpoint)
}

func cutRecord(b []byte) (r Record, rest []byte, err error) {
	var host []byte
	members, b, err := cutRanks(b)
	if r.Ranks = members.Values; err == nil {
		host, b, err = cutField(b)
	}
	if err == nil {
		r.Host = string(host)
		r.Endpoint, b, err = cutField(b)
	}
	return r, b, err
}

// Records decodes the modex.
func (m Modex) Records() (records []Record, err error) {
	for rest := []byte(m); len(rest) > 0 && err == nil; {
		var r Record
		r, rest, err = cutRecord(rest)
		records = append(records, r)
	}
	return records, err
}

// collect gets all records. The lowest rank that those so far do not list is always the next leader.
func collect(ctx context.Context, from Launcher, size int) (modex Modex, err error) {
	listed := make([]bool, size)
	for leader := range listed {
		if listed[leader] {
			continue
		}
		b, err := from.Get(ctx, leader)
		if err != nil {
			return nil, err
		}
		r, _, err := cutRecord(b)
		if err != nil {
			return nil, launcher.ErrRecord
		}
		for rank := range r.Ranks {
			if rank < leader || rank >= size || listed[rank] {
				return nil, launcher.ErrRecord
			}
			listed[rank] = true
		}
		if !listed[leader] {
			return nil, launcher.ErrRecord
		}
		modex = append(modex, b...)
	}
	return modex, nil
}

func appendField(b, field []byte) []byte {
	return append(binary.AppendUvarint(b, uint64(len(field))), field...)
}

func cutField(b []byte) (field, rest []byte, err error) {
	length, n := binary.Uvarint(b)
	if n <= 0 || length > uint64(len(b)-n) {
		return nil, nil, launcher.ErrRecord
	}
	return b[n:][:length], b[n:][length:], nil
}

// A run is evenly spaced ranks.
type run struct{ First, Step, Count uint32 }

func appendRanks(b []byte, list ranks.List) []byte {
	var runs []run
	list.Runs(func(first, stride, count int) { runs = append(runs, run{uint32(first), uint32(stride), uint32(count)}) })
	field, _ := binary.Append(nil, binary.LittleEndian, runs) // fails only for a type of no fixed size
	return appendField(b, field)
}

func cutRanks(b []byte) (list ranks.List, rest []byte, err error) {
	const mostOnANode, runSize = 1 << 16, 12
	field, rest, _ := cutField(b) // if that fails, there are no ranks
	for word := binary.LittleEndian.Uint32; len(field) >= runSize; field = field[runSize:] {
		r := run{word(field), word(field[4:]), word(field[8:])}
		for i := 0; i < int(r.Count) && list.Len() <= mostOnANode; i++ {
			list.Append(int(r.First) + i*int(r.Step))
		}
	}
	if list.Len() == 0 || list.Len() > mostOnANode {
		return ranks.List{}, nil, launcher.ErrRecord
	}
	return list, rest, nil
}
