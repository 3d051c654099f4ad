package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/tutti/tutti/internal/coll"
	"github.com/tutti/tutti/internal/coll/board"
	"github.com/tutti/tutti/internal/coll/executor"
	"github.com/tutti/tutti/internal/coll/planner"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/node"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/internal/rules"
	"github.com/tutti/tutti/internal/wait"
)

// A Comm is one rank's side of a communicator, as one goroutine sees it.
type Comm struct {
	*core
	rank, size int
	unusable   error // nil, errBusy during a call, or for good the error that broke or closed it
	call       coll.Call
	elements   elements
	blocks     [2][][]byte

	queue    *queue // nil until a request is started
	behind   bool   // this is the Comm that requests are given
	exchange exchange
}

// A core is what a Comm shares with the one that its requests are given. They take turns with it.
type core struct {
	planner  *planner.Planner
	executor *executor.Executor
	ran      *planner.Plan // by the last call
	port     *board.Port   // nil without neighbours, or without shared memory
	process  *process
	ledger   coll.Ledger
	book     *rules.Book

	id uint64
	roster
	group                        *node.Group // those on this node
	wire                         Wire        // nil if no transport is on
	isWorld, fellBack, forgotten bool
	polling                      wait.Policy // for a collective's messages
	watch                        callWatch
	commons                      [][]byte
}

var errBusy = fault.Argument("another call on this communicator has not returned; " +
	"one goroutine may use it at a time, so give each its own with Dup")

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

// Usable returns the reason, if there is one, why no call can be made now.
func (c *Comm) Usable() error {
	if c == nil {
		return errNil
	}
	return c.unusable
}

var errNil = fault.Argument("the communicator is nil; Split returns nil for a negative color, as Init does with an error")

// Call returns the call that Run makes next, to be filled in. It is zero at first. The communicator must be usable.
func (c *Comm) Call() *coll.Call { return &c.call }

// Blocks returns one of two lists, with an entry for each rank, for the Call's buffers.
func (c *Comm) Blocks(which int) [][]byte {
	if c.blocks[which] == nil {
		c.blocks[which] = make([][]byte, c.size)
	}
	return c.blocks[which]
}

// Run makes the Call.
func (c *Comm) Run(ctx context.Context) error {
	if c.process.stats != nil {
		return c.runCounted(ctx, c.call.Kind.String())
	}
	return c.run(ctx)
}

// RunAs is Run for a host that has its own name for the collective. Name is called only if calls are counted.
func (c *Comm) RunAs(ctx context.Context, name func() string) error {
	if c.process.stats != nil {
		return c.runCounted(ctx, name())
	}
	return c.run(ctx)
}

func (c *Comm) run(ctx context.Context) error {
	if c.queue != nil {
		if err := c.catchUp(ctx); err != nil {
			c.Discard()
			return err
		}
	}
	err := errPanicked
	c.unusable = errBusy
	defer c.conclude(&err)
	c.ledger.Add(&c.call)
	plan := c.planner.For(&c.call)
	if c.ran, err = plan, c.execute(ctx, plan, &c.call); err == nil && c.process.cfg.Settings.Check {
		// A rank that has only sent then learns of a mismatch at once.
		barrier := new(coll.Call)
		c.ran = new(*plan) // whose memory the barrier's may take
		err = c.execute(ctx, c.planner.For(barrier), barrier)
	}
	return err
}

// conclude ends a call, however it has gone.
func (c *Comm) conclude(err *error) {
	if c.unusable = nil; *err != nil {
		_ = c.fail(*err)
		c.executor.Abandon()
	}
	c.Discard()
}

func (c *core) execute(ctx context.Context, p *planner.Plan, call *coll.Call) error {
	if err := c.executor.Start(&p.Plan, call); err != nil {
		return err
	}
	return c.executor.Finish(ctx)
}

var errPanicked = fault.New(fault.ErrBroken, "a call panicked, or its goroutine ended")

// Algorithm names what the last collective ran.
func (c *Comm) Algorithm() string { return c.ran.Algorithm() }

// Counts reports whether calls are counted.
func (c *Comm) Counts() bool { return c.process.stats != nil }

// Discard clears the Call.
func (c *Comm) Discard() { c.call = coll.Call{} }

// Explain says which rank got err, and in what.
func (c *Comm) Explain(what string, err error) error {
	if c == nil {
		return fmt.Errorf("tutti: %s: %w", what, err)
	}
	return fmt.Errorf("tutti: rank %d: %s: %w", c.process.cfg.Rank, what, err)
}

// Close releases the communicator. It waits for nobody. Its error may be that of a mismatch which no call has returned.
func (c *Comm) Close() error {
	err := c.close()
	if c != nil && errors.Is(c.unusable, fault.ErrClosed) {
		err = errors.Join(err, c.process.notices.takeLate())
	}
	if errors.Is(err, fault.ErrMismatch) && c.process.cfg.Host == nil { // a deferred Close would lose it
		c.process.cfg.say(fatal, "%v", c.Explain("close", err))
	}
	return err
}

func (c *Comm) close() error {
	switch err := c.Usable(); {
	case c == nil || errors.Is(err, fault.ErrClosed):
		return nil
	case c.behind:
		return errBehind
	case errors.Is(err, errBusy):
		return err
	}
	p, err := c.process, c.closeQueue()
	if c.unusable == nil {
		err = c.lastLook()
	}
	if c.isWorld {
		p.reportStats()
	}
	stillSending := c.forgotten && p.uses("host") && c.SpansNodes() // a host cannot cancel a send
	c.unusable = fault.ErrClosed
	c.forget(nil)
	if c.wire != nil {
		c.wire.Forget(c.id|shrinking, nil)
	}
	p.notices.unsubscribe(c.id)
	for _, mem := range c.commons {
		err = errors.Join(err, p.node.Segment.Unmap(mem))
	}
	if !stillSending {
		c.executor.Close()
	}
	if c.port != nil {
		c.port.Close()
	}
	c.group.Close()
	return errors.Join(err, p.commClosed())
}

// Leave tells the other ranks that this one has finished, whatever communicators it has left open.
// It is for ranks that are goroutines, whose end nobody else would notice.
func (c *Comm) Leave() {
	if c.process.comms.Load() > 0 {
		c.process.node.Leave()
	}
}

// Nodes returns the communicator's ranks by node, in the order of their first.
func (c *Comm) Nodes() []ranks.List { return c.layout.Nodes }

// SpansNodes reports whether the communicator has ranks on other nodes.
func (c *Comm) SpansNodes() bool { return len(c.group.Members) < c.size }

// FellBack reports whether the communicator sends messages inside nodes, for want of shared memory.
func (c *Comm) FellBack() bool { return c.fellBack }

// Crowded reports whether the node's ranks outnumber its CPUs.
func (c *Comm) Crowded() bool { return c.process.node.Policy.Crowded }
