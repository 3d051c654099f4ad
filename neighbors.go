package tutti

import (
	"context"
	"fmt"

	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/engine/p2p"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/kernel/element"
)

// Neighbors are the ranks with which one rank exchanges blocks. Write the lists yourself, or ask a [Grid].
// They may hold [NoRank], the rank itself, and a rank several times. A rank must be in another's From as often as that one is in
// its To, and their blocks then match in order.
type Neighbors struct {
	From, To []int

	// Paired says that the lists are a grid's, with a lower and an upper rank for each dimension. What goes to the lower
	// arrives as from the upper, even if the two are one rank.
	Paired bool
}

// NeighborAlltoall sends src[i] to n.To[i], and fills dst[i] from n.From[i]. The blocks may differ in length, and lie
// anywhere; those of src may share memory. Blocks for NoRank are left alone, and may be nil.
//
// All ranks of c must make these calls in the same order, but each waits only for its neighbours. They travel as
// messages, which no [Recv] matches.
func NeighborAlltoall[T any](ctx context.Context, c *Comm, dst, src [][]T, n Neighbors) error {
	err := checkNeighbors(c, dst, src, n)
	if err == nil {
		addNeighbors(c.engine().Batch(), dst, src, n)
		err = c.engine().RunNeighborhood(ctx)
	}
	return c.explain("neighbor_alltoall", err)
}

// PrepareNeighborAlltoall returns a request that makes a [NeighborAlltoall] of these blocks each time that it is started,
// so that the rank can compute meanwhile. If the arguments are wrong, its Start says why.
func PrepareNeighborAlltoall[T any](c *Comm, dst, src [][]T, n Neighbors) *Request {
	t := &engine.Transfer{Name: "neighbor_alltoall", Invalid: checkNeighbors(c, dst, src, n)}
	if t.Invalid == nil {
		addNeighbors(&t.Batch, dst, src, n)
	}
	return (*Request)(c.engine().PrepareTransfer(t))
}

func addNeighbors[T any](b *p2p.Batch, dst, src [][]T, n Neighbors) {
	b.Neighborhood = true
	for i, to := range n.To {
		b.Add(p2p.Send, p2p.Message{Peer: to, Data: element.Bytes(src[i])})
	}
	for i := range n.From {
		if n.Paired && i^1 < len(n.From) {
			i ^= 1
		}
		b.Add(p2p.Receive, p2p.Message{Peer: n.From[i], Data: element.Bytes(dst[i])})
	}
}

func checkNeighbors[T any](c *Comm, dst, src [][]T, n Neighbors) error {
	if _, err := elementOf[T](c.engine()); err != nil {
		return err
	}
	if err := checkList("From", n.From, "dst", len(dst), c.Size()); err != nil {
		return err
	}
	if err := checkList("To", n.To, "src", len(src), c.Size()); err != nil {
		return err
	}
	for i, block := range dst {
		if n.From[i] == NoRank {
			continue
		}
		if j := firstOverlap(block, src, n.To); j >= 0 {
			return fault.Argument("dst[%d] and src[%d] overlap; pass separate buffers", i, j)
		}
		if j := firstOverlap(block, dst[:i], n.From); j >= 0 {
			return fault.Argument("dst[%d] and dst[%d] overlap; pass separate buffers", j, i)
		}
	}
	return nil
}

func checkList(list string, ranks []int, buffer string, blocks, size int) error {
	if blocks != len(ranks) {
		return fault.Argument("len(%s) is %d; it must have a block for each of the %d ranks in %s", buffer, blocks, len(ranks), list)
	}
	for i, rank := range ranks {
		if !isPeer(rank, size) {
			return notARank(fmt.Sprintf("%s[%d]", list, i), rank, size)
		}
	}
	return nil
}

// firstOverlap returns the index of the first of some ranks' blocks that overlaps one block, or -1.
func firstOverlap[T any](block []T, blocks [][]T, ranks []int) int {
	for i, other := range blocks {
		if ranks[i] != NoRank && overlap(element.Bytes(block), element.Bytes(other)) {
			return i
		}
	}
	return -1
}
