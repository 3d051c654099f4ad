package node

import (
	"context"
	"sync/atomic"

	"github.com/tutti/tutti/mpool"
)

// A meetingList is the place of the first of some meetings. A rank that holds the list sets the lowest bit.
type meetingList struct{ first atomic.Uint64 }

// A meeting is what some ranks have been told, and others have yet to be. Only the holder of its list uses it.
type meeting struct {
	next   mpool.Offset[meeting]
	key    [2]uint64
	absent int
	news   News
}

// News is what the ranks of a meeting are told. This package gives it no meaning.
type News [6]uint64

// Meet gives all of some ranks the news that the first of them to come has made, and so waits for none. They give the
// same key, which no other meeting that starts with the same rank may have until they all have come.
func (n *Node) Meet(ranks []int, key uint64, make func() News) (News, error) {
	list, whole := &n.header.meetings[key%uint64(len(n.header.meetings))].first, [2]uint64{key, uint64(ranks[0])}
	var first mpool.Offset[meeting]
	if err := n.hold(list, &first); err != nil {
		return News{}, err
	}
	defer func() { list.Store(uint64(first)) }()

	link := &first
	for *link != 0 && link.In(n.Segment).key != whole {
		link = &link.In(n.Segment).next
	}
	if *link == 0 {
		place, err := mpool.Alloc[meeting](n.pool, 1)
		if err != nil {
			return News{}, err
		}
		*link, *place.In(n.Segment) = place, meeting{key: whole, absent: len(ranks), news: make()}
	}
	place := *link
	m := place.In(n.Segment)
	news := m.news
	if m.absent--; m.absent == 0 {
		*link = m.next
		mpool.Free(n.pool, place, 1)
	}
	return news, nil
}

func (n *Node) hold(list *atomic.Uint64, first *mpool.Offset[meeting]) error {
	held := false
	take := func() bool {
		if word := list.Load(); !held && word&1 == 0 {
			held, *first = list.CompareAndSwap(word, word|1), mpool.Offset[meeting](word)
		}
		return held
	}
	if take() {
		return nil
	}
	policy := n.Policy
	return policy.Until(context.Background(), n.Mail(n.Rank), take, func() error {
		n.checkLives()
		for rank := range n.entries {
			if n.entries[rank].state.Load() == dead { // perhaps with the list
				return n.Died(rank)
			}
		}
		return nil
	}, func() int { return -1 })
}
