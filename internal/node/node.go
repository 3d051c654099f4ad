// Package node is what the ranks of one machine know of each other: who is there, where it runs, whether it lives,
// and how to reach its memory.
package node

import (
	"fmt"
	"math/bits"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/tutti/tutti/internal/topo"
	"github.com/tutti/tutti/internal/wait"
	"github.com/tutti/tutti/mpool"
)

const poolName = "control"

// header is the head of the control pool. An entry for each rank follows it.
type header struct {
	cpus [128]atomic.Uint64 // all that any rank may run on; each rank adds its own as it enters
	// Rank 0 writes these as it enters, and size when all have.
	quota    float64
	jobSize  int
	jobID    uint64
	started  int64
	size     atomic.Int64
	_        [88]byte
	checked  atomic.Int64  // when some rank last looked for the dead; any rank writes it
	stall    atomic.Int64  // and when one last reported a stall
	departed atomic.Uint32 // nonzero once any entry is not present
	aborted  report
	meetings [11]meetingList
}

// An entry is written by its rank as it enters, and after that only through its atomic words.
type entry struct {
	bells  Bells
	state  atomic.Uint32 // the rank writes left; whoever finds it gone writes dead
	rank   uint32        // in the job
	domain topo.Domain
	mail   wait.Bell // others ring it when they have sent the rank a message, or made room for one
	canary canary
	nudged wait.Bell // others ring it when their requests have waited for this rank
	_      [12]byte
	waits  waits
}

const (
	present = iota
	left
	dead
)

// Pool describes the control pool for a node of so many ranks.
func Pool(ranks, size int) mpool.PoolConfig {
	head := int(unsafe.Sizeof(header{})) + ranks*int(unsafe.Sizeof(entry{}))
	return mpool.PoolConfig{Name: poolName, Head: head, Size: size}
}

// Config says who enters a node.
type Config struct {
	Segment    *mpool.Segment
	Ranks      []int // of the job, in rising order. Everywhere else in this package, a rank is an index into them.
	Rank       int
	JobSize    int
	JobID      uint64 // lets an observer tell which nodes belong together
	Host       string
	Goroutines bool // all the ranks are in this process
}

// A Node is one rank's view of its machine.
type Node struct {
	Config
	Size       int
	CPUs       int // that its ranks may use together
	Policy     wait.Policy
	Buffers    Buffers
	SingleCopy bool // all ranks have found that they may, and should, use ReadFrom

	pool    *mpool.Pool
	header  *header
	entries []entry
	pids    []atomic.Int32 // in this process's namespace, once known
	canary  *uint64
}

// Enter writes this rank into the header. Nothing else may be called before all ranks have entered, and Settle.
func Enter(cfg Config) (*Node, error) {
	pool, err := cfg.Segment.Pool(poolName)
	if err != nil {
		return nil, err
	}
	cpus, err := topo.Allowed()
	if err != nil {
		return nil, fmt.Errorf("cannot read the CPU affinity: %w", err)
	}
	head := mpool.Head[header](pool)
	n := &Node{
		Config:  cfg,
		Size:    len(cfg.Ranks),
		Buffers: Buffers{segment: cfg.Segment},
		pool:    pool,
		header:  head.In(cfg.Segment),
		entries: mpool.After[entry](head, 1).Slice(cfg.Segment, len(cfg.Ranks)),
		pids:    make([]atomic.Int32, len(cfg.Ranks)),
	}
	for _, cpu := range cpus {
		n.header.cpus[cpu/64%len(n.header.cpus)].Or(1 << (cpu % 64))
	}
	if n.Rank == 0 {
		n.header.quota, n.header.jobSize, n.header.started = topo.Quota(), cfg.JobSize, time.Now().UnixNano()
		n.header.jobID = cfg.JobID
	}
	n.entries[n.Rank].domain, n.entries[n.Rank].rank = topo.DomainOf(cpus), uint32(cfg.Ranks[n.Rank])
	n.canary = n.entries[n.Rank].canary.set()
	return n, n.holdLifeLock()
}

// Settle reads what all ranks have entered.
func (n *Node) Settle() {
	cpus := 0
	for i := range n.header.cpus {
		cpus += bits.OnesCount64(n.header.cpus[i].Load())
	}
	n.Policy.Crowded = float64(n.Size) > min(float64(cpus), n.header.quota)
	n.CPUs = max(1, int(min(float64(cpus), n.header.quota)))
	if n.Policy.Goroutines = n.Goroutines; n.Rank == 0 {
		n.header.size.Store(int64(n.Size))
	}
}

// Leave tells the other ranks that this one is finished. The segment is still open.
func (n *Node) Leave() {
	n.entries[n.Rank].state.Store(left)
	n.header.departed.Store(1)
}

// Domain returns the cache and NUMA domain in which a rank runs.
func (n *Node) Domain(rank int) topo.Domain { return n.entries[rank].domain }

// Bells are what a rank rings as it moves on in a collective. With only one, those who wait for its result would
// wake for each message that it reads on the way.
type Bells struct{ Posted, Passed wait.Bell }

// Bells returns those that a rank rings when it has posted a message, and when it is done with others' messages.
func (n *Node) Bells(rank int) *Bells { return &n.entries[rank].bells }

// Mail returns the bell that wakes a rank that waits to send or receive.
func (n *Node) Mail(rank int) *wait.Bell { return &n.entries[rank].mail }

// Nudged returns the bell that wakes whatever advances a rank's requests while the rank does something else.
func (n *Node) Nudged(rank int) *wait.Bell { return &n.entries[rank].nudged }
