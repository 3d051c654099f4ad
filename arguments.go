package tutti

import (
	"context"
	"slices"
	"unsafe"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/kernel/element"
)

// arguments are those of a collective, apart from its buffers.
type arguments struct {
	kind                 coll.Kind
	root                 int
	op                   Op
	dstCounts, srcCounts []int
}

// A shape says what one of a collective's buffers holds.
type shape uint8

const (
	oneBlock      shape = 1 << iota
	equalBlocks         // one for each rank
	countedBlocks       // one for each rank, of the lengths that the counts give
	onRoot              // only the root has it
)

var shapes = [...]struct{ dst, src shape }{
	coll.Bcast:          {oneBlock, 0},
	coll.Reduce:         {oneBlock | onRoot, oneBlock},
	coll.Allreduce:      {oneBlock, oneBlock},
	coll.ReduceScatter:  {oneBlock, equalBlocks},
	coll.ReduceScatterv: {oneBlock, countedBlocks},
	coll.Scan:           {oneBlock, oneBlock},
	coll.Exscan:         {oneBlock, oneBlock},
	coll.Gather:         {equalBlocks | onRoot, oneBlock},
	coll.Gatherv:        {countedBlocks | onRoot, oneBlock},
	coll.Scatter:        {oneBlock, equalBlocks | onRoot},
	coll.Scatterv:       {oneBlock, countedBlocks | onRoot},
	coll.Allgather:      {equalBlocks, oneBlock},
	coll.Allgatherv:     {countedBlocks, oneBlock},
	coll.Alltoall:       {equalBlocks, equalBlocks},
	coll.Alltoallv:      {countedBlocks, countedBlocks},
}

// elementOf describes a type, if the communicator is usable and the type can be sent.
func elementOf[T any](e *engine.Comm) (*element.Info, error) {
	if err := e.Usable(); err != nil {
		return nil, err
	}
	return element.Of[T](&e.Elements)
}

func run[T any](ctx context.Context, c *Comm, dst, src []T, a *arguments) error {
	e := c.engine()
	info, err := elementOf[T](e)
	if err != nil {
		return e.Explain(a.kind.String(), err)
	}
	if err = a.fill(e, info, element.Bytes(dst), element.Bytes(src)); err != nil {
		e.Discard()
	} else if err = e.Run(ctx); err == nil {
		return nil
	}
	return e.Explain(a.kind.String(), err)
}

// fill checks the arguments and writes them into the communicator's call.
func (a *arguments) fill(e *engine.Comm, info *element.Info, dst, src []byte) error {
	call, rank, size := e.Call(), e.Rank(), e.Size()
	call.Kind, call.Root = a.kind, a.root
	if uint(a.root) >= uint(size) {
		return notARank("root", a.root, size)
	}
	if a.kind.Reduces() {
		if err := a.op.bind(&call.Op, info); err != nil {
			return err
		}
	}

	// A rank with one buffer has nothing to compare.
	shape := shapes[a.kind]
	switch {
	case shape.src == 0 || shape.src&onRoot != 0 && rank != a.root:
		call.Dst.Bytes = dst
		return nil
	case shape.dst&onRoot != 0 && rank != a.root:
		call.Src.Bytes = src
		return nil
	}

	call.Dst.Bytes, call.Src.Bytes = dst, src
	ownDst, ownSrc := dst, src
	var err error
	if shape.dst&oneBlock == 0 {
		if ownDst, err = divide(e, &call.Dst, 0, shape.dst, a.dstCounts, info.Size); err != nil {
			return err
		}
	}
	if shape.src&oneBlock == 0 {
		if ownSrc, err = divide(e, &call.Src, 1, shape.src, a.srcCounts, info.Size); err != nil {
			return err
		}
	}
	if len(ownDst) != len(ownSrc) {
		return a.lengthError(e, info.Size)
	}
	if call.InPlace = overlap(dst, src); call.InPlace && !a.inPlace(dst, src, ownDst, ownSrc) {
		return a.overlapError()
	}
	return nil
}

var bufferNames = [2]string{"dst", "src"}

// divide gives a buffer its blocks, and returns this rank's.
func divide(e *engine.Comm, b *coll.Buffer, which int, s shape, counts []int, elementSize int) ([]byte, error) {
	name, size := bufferNames[which], e.Size()
	if s&equalBlocks != 0 {
		each := len(b.Bytes) / size
		if each*size != len(b.Bytes) || each%max(1, elementSize) != 0 {
			return nil, fault.Argument("len(%s) is %d, which does not divide among %d ranks; it must hold an equal block for each",
				name, len(b.Bytes)/elementSize, size)
		}
		return b.Bytes[e.Rank()*each:][:each], nil
	}

	if len(counts) != size {
		return nil, fault.Argument("there are %d counts for %s; give one for each of the %d ranks", len(counts), name, size)
	}
	b.Blocks = e.Blocks(which)
	rest, elements := b.Bytes, len(b.Bytes)/max(1, elementSize)
	for rank, count := range counts {
		if count < 0 {
			return nil, fault.Argument("the count for rank %d is %d; it cannot be negative", rank, count)
		}
		if elementSize > 0 && (count > elements || count*elementSize > len(rest)) {
			return nil, countsError(name, elements, counts)
		}
		b.Blocks[rank], rest = rest[:count*elementSize], rest[count*elementSize:]
	}
	if len(rest) > 0 {
		return nil, countsError(name, elements, counts)
	}
	return b.Blocks[e.Rank()], nil
}

func (a *arguments) inPlace(dst, src, ownDst, ownSrc []byte) bool {
	switch a.kind {
	case coll.ReduceScatter, coll.ReduceScatterv:
		return &ownDst[0] == &ownSrc[0] || &dst[0] == &src[0]
	case coll.Alltoallv:
		return &dst[0] == &src[0] && slices.Equal(a.dstCounts, a.srcCounts)
	}
	return &ownDst[0] == &ownSrc[0]
}

func overlap(a, b []byte) bool {
	at := func(s []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(s))) }
	return len(a) > 0 && len(b) > 0 && at(a) < at(b)+uintptr(len(b)) && at(b) < at(a)+uintptr(len(a))
}

func notARank(name string, value, size int) error {
	return fault.Argument("%s is %d, but the communicator's ranks are 0 to %d", name, value, size-1)
}

func countsError(name string, elements int, counts []int) error {
	sum := 0
	for _, count := range counts {
		sum += count
	}
	return fault.Argument("len(%s) is %d, but its counts add up to %d; they must be equal", name, elements, sum)
}

func (a *arguments) lengthError(e *engine.Comm, elementSize int) error {
	dst, src := len(e.Call().Dst.Bytes)/elementSize, len(e.Call().Src.Bytes)/elementSize
	switch shape, rank := shapes[a.kind], e.Rank(); {
	case a.kind == coll.Alltoallv:
		return fault.Argument("dstCounts[%d] is %d and srcCounts[%[1]d] is %[3]d; a rank gets from itself what it sends itself",
			rank, a.dstCounts[rank], a.srcCounts[rank])
	case shape.dst&countedBlocks != 0:
		return fault.Argument("len(src) is %d; it must be counts[%d], which is %d", src, rank, a.dstCounts[rank])
	case shape.src&countedBlocks != 0:
		return fault.Argument("len(dst) is %d; it must be counts[%d], which is %d", dst, rank, a.srcCounts[rank])
	case shape.dst&^onRoot == shape.src:
		return fault.Argument("len(dst) is %d and len(src) is %d; they must be equal", dst, src)
	case shape.dst&equalBlocks != 0:
		return fault.Argument("len(dst) is %d; it must be Size × len(src), which is %d × %d", dst, e.Size(), src)
	}
	return fault.Argument("len(src) is %d; it must be Size × len(dst), which is %d × %d", src, e.Size(), dst)
}

func (a *arguments) overlapError() error {
	way := "the same slice for both"
	switch shape := shapes[a.kind]; {
	case a.kind == coll.Alltoallv:
		way = "the same slice and counts for both"
	case shape.dst&oneBlock == 0 && shape.src&oneBlock != 0:
		way = "this rank's block of dst as src"
	case shape.src&oneBlock == 0 && shape.dst&oneBlock != 0:
		way = "this rank's block of src as dst"
	}
	return fault.Argument("dst and src overlap; pass separate buffers or, to work in place, %s", way)
}
