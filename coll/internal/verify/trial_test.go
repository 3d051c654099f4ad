package verify

import (
	"fmt"
	"math/rand/v2"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
)

const (
	barrier, bcast, reduce, allreduce plan.KindSet = 1 << coll.Barrier, 1 << coll.Bcast, 1 << coll.Reduce, 1 << coll.Allreduce
	scan, exscan, alltoallv           plan.KindSet = 1 << coll.Scan, 1 << coll.Exscan, 1 << coll.Alltoallv
	gather, gatherv                   plan.KindSet = 1 << coll.Gather, 1 << coll.Gatherv
	scatter, scatterv                 plan.KindSet = 1 << coll.Scatter, 1 << coll.Scatterv
	reduceScatter                     plan.KindSet = 1<<coll.ReduceScatter | 1<<coll.ReduceScatterv
	blocksInSrc, blocksInDst                       = plan.BlocksInSrc, plan.BlocksInDst
)

// A trial is a call on all ranks. It says where their buffers lie and what must end in them, and knows nothing of
// algorithms. Its lengths are in elements.
type trial struct {
	kind       coll.Kind
	size, root int
	count      int // of a block; in a v-form, the most
	unit       int
	ordered    bool
	seed       uint64 // of the v-forms' counts, and of each rank's layout
	plain      bool   // no rank works in place, and the counts of a v-form are equal
	unlisted   bool   // only a v-form lists its blocks, as in a module
}

func (t *trial) String() string { return fmt.Sprintf("%v %+v", t.kind, *t) }

func randomTrial(r *rand.Rand, kind coll.Kind, size, count int) *trial {
	t := &trial{kind: kind, size: size, count: count, unit: 1, seed: r.Uint64()}
	if kind.Rooted() {
		t.root = r.IntN(size)
	}
	if kind.Reduces() {
		t.unit = 1 + r.IntN(3)
	}
	return t
}

// pick returns a number below n that depends only on the seed and the two keys.
func (t *trial) pick(n, i, j int) int {
	x := (t.seed + uint64(i)<<32 + uint64(j)) * 0x9e3779b97f4a7c15
	return int((x ^ x>>29) * 0xbf58476d1ce4e5b9 >> 33 % uint64(n))
}

func (t *trial) is(set plan.KindSet) bool { return set.Has(t.kind) }

func (t *trial) varies() bool {
	return t.is(1<<coll.ReduceScatterv | gatherv | scatterv | 1<<coll.Allgatherv | alltoallv)
}

// symmetric reports whether each pair's counts are equal both ways, as an alltoallv needs to work in place.
func (t *trial) symmetric() bool { return t.kind != coll.Alltoallv || t.seed%2 == 0 }

// length returns that of the block that one rank has for another.
func (t *trial) length(from, to int) int {
	switch {
	case !t.varies() || t.plain:
		return t.count
	case !t.is(blocksInSrc):
		to = 0
	case !t.is(blocksInDst):
		from = 0
	case t.symmetric():
		from, to = min(from, to), max(from, to)
	}
	return t.pick(t.count+1, from, to)
}

// origin says which ranks' inputs make up a block of a rank's output, and which block of those inputs.
func (t *trial) origin(rank, block int) (first, last, srcBlock int) {
	if t.is(blocksInSrc) {
		srcBlock = rank
	}
	switch {
	case t.is(blocksInDst):
		return block, block, srcBlock
	case t.is(bcast | scatter | scatterv):
		return t.root, t.root, srcBlock
	case t.is(scan):
		return 0, rank, 0
	case t.is(exscan):
		return 0, rank - 1, 0
	}
	return 0, t.size - 1, srcBlock
}

type extent struct{ at, n int }

// A layout says where in a rank's memory the blocks of its buffers are.
type layout struct {
	src, dst             []extent
	srcListed, dstListed bool
	inPlace              bool
	length               int
}

func (t *trial) layout(rank int) *layout {
	l := new(layout)
	blocks := func(has bool, many plan.KindSet) int {
		switch {
		case !has || t.is(barrier):
			return 0
		case t.is(many):
			return t.size
		}
		return 1
	}
	isRoot := rank == t.root
	l.src = make([]extent, blocks(isRoot || !t.is(bcast|scatter|scatterv), blocksInSrc))
	l.dst = make([]extent, blocks(isRoot && !t.is(bcast) || !isRoot && !t.is(reduce|gather|gatherv), blocksInDst))
	for i := range l.src {
		l.src[i].n = t.length(rank, i)
	}
	for i := range l.dst {
		l.dst[i].n = t.length(i, rank)
	}

	style := t.pick(12, -1, rank)
	listed := t.varies() || style%4 == 0 && !t.plain && !t.unlisted
	l.srcListed, l.dstListed = listed && t.is(blocksInSrc), listed && t.is(blocksInDst)
	l.place(l.src, l.srcListed && !t.is(reduceScatter))
	l.inPlace = style%3 != 0 && !t.plain && t.symmetric() && len(l.src) > 0 && len(l.dst) > 0
	switch {
	case !l.inPlace:
		l.place(l.dst, l.dstListed)
	case len(l.dst) > len(l.src):
		l.place(l.dst, l.dstListed)
		l.src[0] = l.dst[rank]
	case len(l.dst) == len(l.src):
		copy(l.dst, l.src)
	case t.is(reduceScatter) && style%3 == 1:
		l.dst[0].at = l.src[0].at
	default:
		l.dst[0] = l.src[rank]
	}
	return l
}

// place finds room for blocks: one after the other, or else backwards and with gaps.
func (l *layout) place(blocks []extent, anywhere bool) {
	for i := range blocks {
		if anywhere {
			i = len(blocks) - 1 - i
			l.length += i % 2
		}
		blocks[i].at = l.length
		l.length += blocks[i].n
	}
	l.length++
}

// call returns a rank's arguments, given its memory.
func (t *trial) call(l *layout, memory []byte) *coll.Call {
	buffer := func(blocks []extent, listed, contiguous bool) (b coll.Buffer) {
		bytes := func(at, n int) []byte {
			if n == 0 {
				return nil
			}
			return memory[at*t.unit : (at+n)*t.unit : (at+n)*t.unit]
		}
		if len(blocks) == 0 {
			return b
		}
		if last := blocks[len(blocks)-1]; contiguous {
			b.Bytes = bytes(blocks[0].at, last.at+last.n-blocks[0].at)
		}
		for i := 0; listed && i < len(blocks); i++ {
			b.Blocks = append(b.Blocks, bytes(blocks[i].at, blocks[i].n))
		}
		return b
	}
	call := &coll.Call{
		Kind: t.kind, Root: t.root, InPlace: l.inPlace,
		Src: buffer(l.src, l.srcListed, !l.srcListed || t.is(reduceScatter)),
		Dst: buffer(l.dst, l.dstListed, !l.dstListed),
	}
	if t.kind.Reduces() {
		call.Op = coll.Op{Size: t.unit, Ordered: t.ordered}
	}
	if t.is(bcast) && len(l.src) > 0 {
		call.Dst, call.Src = call.Src, coll.Buffer{}
	}
	return call
}

// outputs returns the blocks that a rank's call must fill. It may write nothing else.
func (t *trial) outputs(rank int, l *layout) []extent {
	if t.is(exscan) && rank == 0 {
		return nil
	}
	return l.dst
}
