// Package engine is the communicator. Package tutti is its typed face, and mpi/engine its face in C.
//
// The packages below it do the jobs around a communicator: startup makes the first one, process is what a rank's
// communicators share, and p2p, queue, consensus and stats serve its messages, requests, Shrink and counts.
package engine

import (
	"time"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/agree"
	"github.com/tutti/tutti/internal/board"
	"github.com/tutti/tutti/internal/engine/p2p"
	"github.com/tutti/tutti/internal/engine/process"
	"github.com/tutti/tutti/internal/engine/profile"
	"github.com/tutti/tutti/internal/engine/queue"
	"github.com/tutti/tutti/internal/kernel/element"
	"github.com/tutti/tutti/internal/node"
	"github.com/tutti/tutti/internal/node/stall"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/plan/executor"
	"github.com/tutti/tutti/internal/plan/planner"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/internal/rules"
	"github.com/tutti/tutti/internal/wait"
	"github.com/tutti/tutti/transport"
)

// A Comm is one rank's side of a communicator, as one goroutine sees it.
type Comm struct {
	*core
	rank, size int
	unusable   error // nil, errBusy during a call, or for good the error that broke or closed it
	call       coll.Call
	part       part // of the call, that is running
	Elements   element.Cache
	blocks     [2][][]byte
	messages   *p2p.Endpoint // nil until the first
	batch      p2p.Batch     // of a blocking call
	probed     int           // the source of the last Iprobe

	onlyMessages bool // it is from ForMessages

	queue      *queue.Queue // nil until a request is started
	background *Comm        // what its requests are given
	inRequest  bool         // this is such a Comm
	handle     any          // a pointer to its Handle
}

// A core is what a Comm shares with the one that its requests are given. They take turns with it.
type core struct {
	planner  *planner.Planner
	executor *executor.Executor
	ran      *planner.Plan // by the last call
	port     *board.Port   // nil without neighbours, or without shared memory
	process  *process.Process
	history  agree.History
	book     *rules.Book
	graph    plan.Graph
	links    *links // nil unless the graph has yet to be completed

	id uint64
	Members
	group                        *node.Group         // those on this node
	transport                    transport.Transport // nil if none is on
	isWorld, fellBack, forgotten bool
	polling                      wait.Policy // for a collective's messages
	stalls                       stall.Watch
	agreement                    agree.Watch
	needs                        []agree.Need
	diagnosed                    time.Time          // when the wait of a request began, if it shows
	profiled                     *profile.Group     // nil until the first call
	onClose                      func(broken error) // nil but on a world that has a profile
	sharedLines                  [][]byte
	setbacks                     uint64 // the process's, when it joined
}

// These bits give a communicator further contexts, which a program's receives do not match.
const (
	collectives  = 1 << 63
	shrinking    = 1 << 62
	neighborhood = collectives | shrinking
)

// Members are a communicator's ranks.
type Members struct {
	members ranks.List    // their ranks in the job
	layout  *ranks.Layout // of their ranks in the communicator
}

// Process returns what the rank's communicators share.
func (c *Comm) Process() *process.Process { return c.process }

// Rank returns this rank's number in the communicator.
func (c *Comm) Rank() int { return c.rank }

// Size returns the number of ranks in the communicator.
func (c *Comm) Size() int { return c.size }

// JobRank returns a member's rank in the job, or -1.
func (c *Comm) JobRank(rank int) int {
	if uint(rank) >= uint(c.size) {
		return -1
	}
	return c.members.At(rank)
}

// Nodes returns the communicator's ranks by node, in the order of their first.
func (c *Comm) Nodes() []ranks.List { return c.layout.Nodes }

// FlatFrom returns the length from which a collective across nodes is only messages between its ranks.
func (c *Comm) FlatFrom(kind coll.Kind) int {
	if c.layout.Most == 1 {
		return 0
	}
	return c.book.Tables.Leaders.Component.Limit(kind, c.layout)
}

// SpansNodes reports whether the communicator has ranks on other nodes.
func (c *Comm) SpansNodes() bool { return len(c.group.Members) < c.size }

// FellBack reports whether the communicator sends messages inside nodes, for want of shared memory.
func (c *Comm) FellBack() bool { return c.fellBack }

// Crowded reports whether the node's ranks outnumber its CPUs.
func (c *Comm) Crowded() bool { return c.process.Node.Policy.Crowded }

// Rules returns those that the communicator follows.
func (c *Comm) Rules() *rules.Book { return c.book }
