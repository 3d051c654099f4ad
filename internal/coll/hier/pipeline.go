package hier

import (
	"github.com/tutti/tutti/internal/coll"
	"github.com/tutti/tutti/internal/kernel"
)

const (
	sliceBytes       = 128 << 10 // of a piece, for each lane: the network is polled between pieces
	piecesPerSegment = 16
)

// A pipeline runs a bcast, a reduce or an allreduce in three stages. The data is cut into pieces, and each piece
// into a slice for each lane. The first stage brings a node's slices to their lanes' ranks, which line them up in
// scratch. The second takes a segment of those across the network. The third hands the results out in the node.
// While one segment is on the network, the one before it is handed out and the one after it brought in.
type pipeline struct {
	*module
	of            *coll.Call
	dst, src      []byte
	root          place
	bytes, pieces int
	slice         int
	room          []byte // for two segments, or the only one
}

func (m *module) pipeline(call *coll.Call) error {
	p := pipeline{module: m, of: call, dst: call.Dst.Bytes, src: call.Src.Bytes, root: m.places[call.Root], bytes: call.Length()}
	element := max(1, call.Op.Size)
	elements := p.bytes / element
	p.width = max(1, min(m.lanes, int(m.Rules.Find(call.Query(len(m.places))).Choice), elements))
	// The pieces are even, so that the lanes have even shares of the last one too.
	p.pieces = max(1, divideUp(elements, p.width*max(1, sliceBytes/element)))
	p.slice = max(1, divideUp(elements, p.pieces*p.width)) * element
	p.pieces = max(1, divideUp(p.bytes, p.width*p.slice))

	segments := divideUp(p.pieces, piecesPerSegment)
	if p.index < p.width {
		var err error
		if p.room, err = m.scratch.Reserve(min(p.pieces, 2*piecesPerSegment) * p.slice); err != nil {
			return err
		}
	}
	for s := -1; s <= segments; s++ {
		crossing := p.index < p.width && s >= 0 && s < segments
		if crossing {
			if err := p.send(s); err != nil {
				return err
			}
		}
		if err := p.workAround(s, crossing); err != nil {
			return err
		}
		if crossing {
			if err := p.lane.Finish(p.ctx); err != nil {
				return err
			}
		}
	}
	m.scratch.Trim()
	return nil
}

func divideUp(a, b int) int { return (a + b - 1) / b }

// workAround does the first and third stages that overlap a segment's second. They use the same scratch, in turn.
func (p *pipeline) workAround(segment int, crossing bool) (err error) {
	for i := 0; i < min(p.pieces, piecesPerSegment) && err == nil; i++ {
		if piece := (segment-1)*piecesPerSegment + i; piece >= 0 && piece < p.pieces {
			err = p.handOut(piece)
		}
		if piece := (segment+1)*piecesPerSegment + i; piece < p.pieces && err == nil {
			err = p.bringIn(piece)
		}
		if crossing && err == nil {
			_, err = p.lane.Advance()
		}
	}
	return err
}

// part returns a piece of the input or the output.
func (p *pipeline) part(buffer []byte, piece int) []byte {
	return coll.Part(buffer, piece*p.width*p.slice, p.width*p.slice)
}

// slices divides a piece among the node's members.
func (p *pipeline) slices(piece []byte) coll.Buffer {
	blocks := p.blocks[:p.neighbours()]
	for index := range blocks {
		blocks[index] = coll.Part(piece, index*p.slice, p.slice)
	}
	return coll.Buffer{Bytes: piece, Blocks: blocks}
}

// held returns the scratch for this member's slices of a segment's pieces, from the first one to the given one.
func (p *pipeline) held(piece int) []byte {
	if p.index >= p.width {
		return nil
	}
	segment := p.room[piece/piecesPerSegment%2*piecesPerSegment*p.slice:]
	last := min(max(p.bytes-(piece*p.width+p.index)*p.slice, 0), p.slice)
	return segment[:piece%piecesPerSegment*p.slice+last]
}

// own returns the scratch for this member's slice of a piece.
func (p *pipeline) own(piece int) coll.Buffer {
	return coll.Buffer{Bytes: coll.Part(p.held(piece), piece%piecesPerSegment*p.slice, p.slice)}
}

func (p *pipeline) onRootsNode() bool { return p.node == int(p.root.node) }

func (p *pipeline) bringIn(piece int) error {
	own, src := p.own(piece), p.part(p.src, piece)
	switch {
	case p.of.Kind == coll.Bcast && p.onRootsNode():
		data := p.part(p.dst, piece)
		err := p.local(coll.Call{Kind: coll.Bcast, Root: int(p.root.index), Dst: coll.Buffer{Bytes: data}})
		kernel.Copy(own.Bytes, coll.Part(data, p.index*p.slice, len(own.Bytes)))
		return err
	case p.of.Kind == coll.Bcast:
		return nil
	case p.width == 1:
		return p.local(coll.Call{Kind: coll.Reduce, Op: p.of.Op, Dst: own, Src: coll.Buffer{Bytes: src}})
	}
	return p.local(coll.Call{Kind: coll.ReduceScatterv, Op: p.of.Op, Dst: own, Src: p.slices(src)})
}

func (p *pipeline) send(segment int) error {
	data := coll.Buffer{Bytes: p.held(min((segment+1)*piecesPerSegment, p.pieces) - 1)}
	call := coll.Call{Kind: p.of.Kind, Op: p.of.Op, Dst: data, Src: data, InPlace: true}
	switch {
	case p.of.Kind == coll.Bcast:
		call.Src, call.InPlace = coll.Buffer{}, false
	case p.of.Kind == coll.Reduce && !p.onRootsNode():
		call.Dst, call.InPlace = coll.Buffer{}, false
	}
	if p.of.Kind.Rooted() {
		call.Root = int(p.root.node)
	}
	return p.lane.Start(p.step(call))
}

func (p *pipeline) handOut(piece int) error {
	own, dst := p.own(piece), p.part(p.dst, piece)
	switch {
	case p.of.Kind == coll.Bcast && p.onRootsNode(), p.of.Kind == coll.Reduce && !p.onRootsNode():
		return nil
	case p.of.Kind == coll.Reduce && p.width == 1 && p.root.index == 0:
		kernel.Copy(dst, own.Bytes)
		return nil
	case p.of.Kind == coll.Reduce:
		call := coll.Call{Kind: coll.Gatherv, Root: int(p.root.index), Src: own}
		if p.index == call.Root {
			call.Dst = p.slices(dst)
		}
		return p.local(call)
	case p.width == 1:
		kernel.Copy(dst, own.Bytes)
		return p.local(coll.Call{Kind: coll.Bcast, Dst: coll.Buffer{Bytes: dst}})
	}
	return p.local(coll.Call{Kind: coll.Allgatherv, Dst: p.slices(dst), Src: own})
}
