package board

import (
	"sync"
	"sync/atomic"

	"github.com/tutti/tutti/internal/agree"
	"github.com/tutti/tutti/internal/node"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/topo"
	"github.com/tutti/tutti/mpool"
)

const boardPool, stagingPool = "collectives", "staging"

// MostStaging is the most StagingBytes that a rank has any use for.
const MostStaging = longestStaging + leastStaging

// A Config is the same on all ranks of a node.
type Config struct {
	BoardBytes, StagingBytes int  // for each rank
	Hosted                   bool // calls come from C
}

// Pools describes the pools that this package uses, and that nothing else does, for a node of so many ranks.
func (cfg Config) Pools(ranks int) []mpool.PoolConfig {
	return []mpool.PoolConfig{{Name: boardPool, Size: ranks * cfg.BoardBytes}, {Name: stagingPool, Size: ranks * cfg.StagingBytes}}
}

// A Space is one rank's use of the pool, for all its communicators. Its methods may be called concurrently.
type Space struct {
	cfg               Config
	node              *node.Node
	pool, stagingPool *mpool.Pool
	cacheBytes        int          // of the last level
	live              atomic.Int32 // ports

	mu       sync.Mutex
	stagings []*staging
}

// Open returns a rank's Space.
func Open(n *node.Node, cfg Config) (s *Space, err error) {
	s = &Space{cfg: cfg, node: n, cacheBytes: topo.CacheBytes()}
	if s.pool, err = n.Segment.Pool(boardPool); err == nil {
		s.stagingPool, err = n.Segment.Pool(stagingPool)
	}
	return s, err
}

// LongestCached returns the longest output that is worth keeping in the last level of cache.
func (s *Space) LongestCached() int { return max(s.cacheBytes/max(4, s.sharers()), plan.MostPosted) }

// sharers counts the ranks that have this one's.
func (s *Space) sharers() (count int) {
	for rank := range s.node.Size {
		if s.node.Domain(rank) == s.node.Domain(s.node.Rank) {
			count++
		}
	}
	return count
}

// Join returns this rank's port for a group of two or more. All members pass the Board that one of them got from Allocate.
func (s *Space) Join(group *node.Group, b Board, history *agree.History) *Port {
	size := len(group.Members)
	s.live.Add(1)
	p := &Port{
		self: group.Self, size: size, group: group, space: s, claims: 1, history: history,
		board:  b.in(s.node.Segment, size),
		stride: uint32(min(size|1, b.depth/2-1)),
		Cursor: new(Cursor), postings: make([]posting, b.depth), seen: make([]stamp, size),
	}
	p.ack, p.ring, p.bells = &p.board.acks[p.self], p.board.rings[p.self*b.depth:][:b.depth], group.Bells(group.Rank)
	if p.number = 1; b.eagerSlots > 0 {
		p.eagerBuffers = b.eagerBuffersOf(p.self, size)
	}
	return p
}
