// Package fixed makes reductions whose bits depend on nothing but the inputs and their ranks.
//
// Every element is folded from the left, in the order of the ranks, by one rank that has been sent all its operands.
// The module below is asked only to move bytes, so no layout, rule, length or transport can change a result.
package fixed

import (
	"context"

	"github.com/tutti/tutti/internal/coll"
	"github.com/tutti/tutti/internal/kernel"
	"github.com/tutti/tutti/internal/mpool"
)

const (
	mostGathered = 32 << 10 // up to so many bytes in all, every rank gets all inputs
	mostDealt    = 1 << 20  // in one round of a longer call
)

type module struct {
	coll.Module
	self, size int

	ctx      context.Context
	step     coll.Call
	scratch  mpool.Scratch
	operands [][]byte // by rank
	pieces   [][]byte
}

// New returns a module that takes another over.
func New(below coll.Module, self, size int) coll.Module {
	return &module{Module: below, self: self, size: size, operands: make([][]byte, size), pieces: make([][]byte, size)}
}

func (m *module) Run(ctx context.Context, call *coll.Call) (err error) {
	below, tells := m.Module.(interface{ FoldsFromTheLeft(*coll.Call) bool })
	if !call.Kind.Reduces() || exact(&call.Op) || tells && below.FoldsFromTheLeft(call) {
		return m.Module.Run(ctx, call)
	}
	m.ctx = ctx
	defer func() { m.ctx, m.step = nil, coll.Call{}; clear(m.pieces) }()
	if len(call.Src.Bytes)*m.size <= mostGathered {
		err = m.gathered(call)
	} else {
		err = m.dealt(call)
	}
	if err == nil {
		m.scratch.Trim()
	}
	return err
}

func (m *module) Close() {
	m.Module.Close()
	m.scratch.Free()
}

// exact reports whether an operation gives the same bits in any order.
func exact(op *coll.Op) bool {
	rounds := (op.Code == kernel.Sum || op.Code == kernel.Prod) && op.Type.Rounds()
	return op.Code != kernel.Custom && !rounds
}

func (m *module) move(step coll.Call) error {
	m.step = step
	return m.Module.Run(m.ctx, &m.step)
}

// makeRoom gives each rank's operand n bytes.
func (m *module) makeRoom(n int) (coll.Buffer, error) {
	room, err := m.scratch.Reserve(n * m.size)
	if err != nil {
		return coll.Buffer{}, err
	}
	for rank := range m.operands {
		m.operands[rank] = room[rank*n:][:n]
	}
	return coll.Buffer{Bytes: room, Each: n}, nil
}

// accumulate turns each of the first operands into the fold of all up to it, and returns the last of them.
func (m *module) accumulate(op *coll.Op, count int) []byte {
	for rank := 1; rank < count; rank++ {
		op.Apply(m.operands[rank], m.operands[rank-1], m.operands[rank])
	}
	return m.operands[count-1]
}

func (m *module) gathered(call *coll.Call) error {
	all, err := m.makeRoom(len(call.Src.Bytes))
	if err != nil {
		return err
	}
	if err := m.move(coll.Call{Kind: coll.Allgather, Dst: all, Src: coll.Buffer{Bytes: call.Src.Bytes}}); err != nil {
		return err
	}
	count, from := m.size, 0
	switch call.Kind {
	case coll.ReduceScatter, coll.ReduceScatterv:
		for rank := range m.self {
			from += len(call.Src.Block(rank))
		}
	case coll.Scan:
		count = m.self + 1
	case coll.Exscan:
		count = m.self
	}
	if dst := call.Dst.Bytes; count > 0 && len(dst) > 0 {
		kernel.Copy(dst, m.accumulate(&call.Op, count)[from:][:len(dst)])
	}
	return nil
}

// dealt gives each rank a block of the input to reduce, a piece at a time.
func (m *module) dealt(call *coll.Call) error {
	src, dst, element := call.Src, call.Dst, call.Op.Size
	scatters := call.Kind.Ruled() == coll.ReduceScatter
	if !scatters {
		src.Each = (len(src.Bytes)/element + m.size - 1) / m.size * element
		dst.Each = src.Each
	} else if call.InPlace {
		dst.Bytes = src.Block(m.self) // the front of the input may have yet to be sent
	}
	piece := max(1, mostDealt/m.size/element) * element
	for at := 0; at < src.Longest(); at += piece {
		pieces := m.cut(&src, at, piece)
		if _, err := m.makeRoom(len(pieces.Blocks[m.self])); err != nil {
			return err
		}
		err := m.move(coll.Call{Kind: coll.Alltoallv, Dst: coll.Buffer{Blocks: m.operands}, Src: pieces})
		if err != nil {
			return err
		}
		if total := m.accumulate(&call.Op, m.size); scatters {
			kernel.Copy(coll.Part(dst.Bytes, at, piece), total)
		} else if err := m.handOut(call, m.cut(&dst, at, piece), total); err != nil {
			return err
		}
	}
	if scatters && call.InPlace {
		copy(call.Dst.Bytes, dst.Bytes)
	}
	return nil
}

// cut returns a piece of each of a buffer's blocks.
func (m *module) cut(b *coll.Buffer, at, n int) coll.Buffer {
	for rank := range m.pieces {
		m.pieces[rank] = coll.Part(b.Block(rank), at, n)
	}
	return coll.Buffer{Blocks: m.pieces}
}

func (m *module) handOut(call *coll.Call, dst coll.Buffer, total []byte) error {
	switch call.Kind {
	case coll.Allreduce:
		return m.move(coll.Call{Kind: coll.Allgatherv, Dst: dst, Src: coll.Buffer{Bytes: total}})
	case coll.Reduce:
		if m.self != call.Root {
			dst = coll.Buffer{}
		}
		return m.move(coll.Call{Kind: coll.Gatherv, Root: call.Root, Dst: dst, Src: coll.Buffer{Bytes: total}})
	case coll.Exscan:
		copy(m.operands[1:], m.operands)
		if m.operands[0] = nil; m.self == 0 {
			clear(dst.Blocks)
		}
	}
	return m.move(coll.Call{Kind: coll.Alltoallv, Dst: dst, Src: coll.Buffer{Blocks: m.operands}})
}
