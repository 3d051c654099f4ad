package node

import (
	"context"
	"hash/fnv"
	"sync/atomic"

	"github.com/tutti/tutti/internal/kernel/element"
	"github.com/tutti/tutti/internal/wait"
	"github.com/tutti/tutti/mpool"
)

const meetingPool = "meetings"

// MeetingPool describes the pool that [Node.Meet] needs. It is apart, so that there is room to say that the others are full.
func MeetingPool(size int) mpool.PoolConfig { return mpool.PoolConfig{Name: meetingPool, Size: size} }

// A meetingList is the place of the first of some meetings. A rank that holds the list sets the lowest bit.
type meetingList struct{ first atomic.Uint64 }

// A meeting is what some ranks have been told, and others have yet to be. Only the holder of its list uses it.
type meeting struct {
	next   mpool.Offset[meeting]
	key    [2]uint64 // the caller's, and a digest of the ranks
	absent int
	news   News
}

// News is what the ranks of a meeting are told. This package gives it no meaning.
type News [6]uint64

// Meet gives all of some ranks the news that the first of them to come has made. They give the same key, and must not use
// it again until they all have come. It waits for them only if the pool is full of such meetings.
func (n *Node) Meet(ranks []int, key uint64, observer wait.Observer, first func() News) (news News, _ error) {
	pool, err := n.Segment.Pool(meetingPool)
	if err != nil {
		return news, err
	}
	digest := fnv.New64a()
	digest.Write(element.Bytes(ranks))
	list, met := &n.header.meetings[key%uint64(len(n.header.meetings))].first, false
	try := func() bool {
		if word := list.Load(); !met && word&1 == 0 && list.CompareAndSwap(word, word|1) {
			head := mpool.Offset[meeting](word)
			news, met = n.attend(pool, &head, meeting{key: [2]uint64{key, digest.Sum64()}, absent: len(ranks)}, first)
			list.Store(uint64(head))
		}
		return met
	}
	if try() {
		return news, nil
	}
	policy := n.Policy
	policy.Observer = observer
	err = policy.Until(context.Background(), n.Mail(n.Rank), try, n.anyDead, func() int { return -1 })
	return news, err
}

// attend finds a meeting in a list, or else adds it. It returns false if there is no room for that.
func (n *Node) attend(pool *mpool.Pool, link *mpool.Offset[meeting], wanted meeting, first func() News) (News, bool) {
	for *link != 0 && link.In(n.Segment).key != wanted.key {
		link = &link.In(n.Segment).next
	}
	if *link == 0 {
		place, err := mpool.Alloc[meeting](pool, 1)
		if err != nil {
			return News{}, false
		}
		wanted.news = first()
		*link, *place.In(n.Segment) = place, wanted
	}
	place := *link
	m := place.In(n.Segment)
	news := m.news
	if m.absent--; m.absent == 0 {
		*link = m.next
		mpool.Free(pool, place, 1)
	}
	return news, true
}

func (n *Node) anyDead() error {
	n.checkLives()
	for rank := range n.entries {
		if n.entries[rank].state.Load() == dead {
			return n.Died(rank)
		}
	}
	return nil
}
