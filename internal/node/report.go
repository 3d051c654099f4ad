package node

import (
	"errors"
	"runtime"
	"sync/atomic"

	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/mpool"
)

// A report is a failure as other ranks read it. The first to be filed stands.
type report struct {
	word atomic.Uint64 // the kind of failure, and above it the job's rank to blame; set once, by any rank
	text atomic.Uint64 // the place of a reportText, or noText; set by the same rank just afterwards
	_    uint64
}

type reportText struct {
	host, length uint16 // the bytes hold the blamed rank's host, and then the text
	bytes        [1020]byte
}

const noText = 1

// file records that this rank failed with err, which it may have blamed on another.
func (r *report) file(n *Node, err error) {
	rank, host, text := n.Ranks[n.Rank], n.Host, "gave up: "+err.Error()
	if blame := (*fault.RankError)(nil); errors.As(err, &blame) {
		rank, host, text = blame.Rank, blame.Host, blame.Err.Error()
	}
	if !r.word.CompareAndSwap(0, uint64(rank)<<32|uint64(fault.CodeOf(err))) {
		return
	}
	place, err := mpool.Alloc[reportText](n.pool, 1)
	if err != nil {
		place = noText
	} else {
		t := place.In(n.Segment)
		t.host, t.length = uint16(copy(t.bytes[:], host)), uint16(copy(t.bytes[:], host+text))
	}
	r.text.Store(uint64(place))
}

func (r *report) filed() bool { return r.word.Load() != 0 }

// read returns the failure that was filed.
func (r *report) read(n *Node) error {
	// The text is on its way, unless its writer has just died.
	for tries := 0; r.text.Load() == 0 && tries < 100_000; tries++ {
		runtime.Gosched()
	}
	word, host, text := r.word.Load(), "some host", "failed"
	if place := mpool.Offset[reportText](r.text.Load()); place > noText {
		t := place.In(n.Segment)
		host, text = string(t.bytes[:t.host]), string(t.bytes[t.host:t.length])
	}
	return &fault.RankError{Rank: int(word >> 32), Host: host, Err: fault.New(fault.Code(uint32(word)).Kind(), "%s", text)}
}

func (r *report) free(n *Node) {
	if place := mpool.Offset[reportText](r.text.Load()); place > noText {
		mpool.Free(n.pool, place, 1)
	}
}

// Blame returns an error of the given kind that says what a rank did.
func (n *Node) Blame(rank int, kind error, format string, args ...any) error {
	return &fault.RankError{Rank: n.Ranks[rank], Host: n.Host, Err: fault.New(kind, format, args...)}
}

// Aborted returns the error that a rank of the node has given to Abort, if any.
func (n *Node) Aborted() error {
	if !n.header.aborted.filed() {
		return nil
	}
	return n.header.aborted.read(n)
}

// Abort makes every rank that waits, on any communicator, fail with err.
func (n *Node) Abort(err error) { n.header.aborted.file(n, err) }
