package tutti

import (
	"context"
	"fmt"
	"os"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/engine/process"
	"github.com/tutti/tutti/internal/engine/startup"
	"github.com/tutti/tutti/internal/launcher"
)

// A Comm is a communicator: a group of ranks that make collective calls together and send each other messages.
// One goroutine may use it at a time. Different communicators may be used at once.
type Comm engine.Handle

func (c *Comm) engine() *engine.Comm { return engine.Of(c) }

// explain adds the rank and the call to err, unless it is nil.
func (c *Comm) explain(call string, err error) error {
	if err == nil {
		return nil
	}
	return c.engine().Explain(call, err)
}

// Init joins the job and returns its world, the communicator of all its ranks. It waits for the others to call it.
// The context covers start-up only. Init finds the launcher by itself, be it `tutti run`, srun, mpirun or plain
// variables. Under PMI and PMIx a process may call it once, and if it fails there, or under srun, the
// launcher ends the job.
func Init(ctx context.Context, options ...Option) (*Comm, error) {
	cfg, err := process.Configure(options)
	if err != nil {
		return nil, fmt.Errorf("tutti: %w", err)
	}
	cfg.Identity, err = launcher.Identify(ctx, &cfg.Settings.Settings)
	if err != nil {
		return nil, fmt.Errorf("tutti: %w", err)
	}
	world, err := startup.Join(ctx, cfg)
	return handleOf(world), err
}

// Rank returns this process's number in the communicator, from 0 to Size-1.
func (c *Comm) Rank() int { return c.engine().Rank() }

// Size returns the number of ranks in the communicator.
func (c *Comm) Size() int { return c.engine().Size() }

// Barrier returns once every rank has called it.
func (c *Comm) Barrier(ctx context.Context) error {
	e := c.engine()
	err := e.Usable()
	if err == nil {
		e.Call().Kind = coll.Barrier
		err = e.Run(ctx)
	}
	return c.explain("barrier", err)
}

// Split returns a new communicator of the ranks that give the same color, numbered in the order of their keys, and
// for equal keys as they are in c. All ranks of c must call it. One that gives a negative color gets nil.
func (c *Comm) Split(ctx context.Context, color, key int) (*Comm, error) {
	sub, err := c.engine().Split(ctx, color, key)
	return handleOf(sub), c.explain("split", err)
}

// SplitNode returns a new communicator of the ranks that share this one's node, and so its memory, in their order in c.
// All ranks of c must call it.
func (c *Comm) SplitNode(ctx context.Context) (*Comm, error) {
	local, err := c.engine().SplitNode(ctx)
	return handleOf(local), c.explain("split", err)
}

// Dup returns a new communicator of the same ranks, whose calls and messages never meet those of c.
// All ranks of c must call it.
func (c *Comm) Dup(ctx context.Context) (*Comm, error) {
	dup, err := c.engine().Split(ctx, 0, 0)
	return handleOf(dup), c.explain("dup", err)
}

// Shrink lets the survivors of a failure go on. It closes c, and returns a communicator of the ranks that call it too,
// in their old order. It waits for every rank that has not died, been cut off or closed c; ranks that are still in a
// call on c get an error, on which they should call Shrink. So do ranks of c that wait for this one in another
// communicator, which is then broken. Any other communicator stays usable.
//
// All get the same ranks, even if more die meanwhile. One that dies at the last moment may be among them, and then
// fails the next call. Where a cut divides the network, each side may get a communicator of its own.
// Start the job with `tutti run --keep-going` or `--min-ranks`, or the launcher will end it at the first death.
func (c *Comm) Shrink(ctx context.Context) (*Comm, error) {
	survivors, err := c.engine().Shrink(ctx)
	return handleOf(survivors), c.explain("shrink", err)
}

// WorldRank returns the number that one of c's ranks had in the world that [Init] returned, or -1 if c has no such rank.
func (c *Comm) WorldRank(rank int) int { return c.engine().JobRank(rank) }

// Close releases the communicator. What this rank has sent still arrives, and Close waits for no other rank.
// Communicators made from c stay open; the rank leaves the job when it has closed all of them.
// A rank that only sent in its last calls may get an [ErrMismatch] about them here, which is also logged.
// A deferred Close also runs when its rank panics, and the others then report only that the rank closed.
// Closing a nil or closed communicator does nothing.
func (c *Comm) Close() error { return c.explain("close", c.engine().Close()) }

// Abort ends the job: it prints err, unless that is another rank's abort, and exits with status 86.
// Ranks that wait in a call get [ErrAborted], and the
// launcher ends the rest. It does not return.
func (c *Comm) Abort(err error) {
	if c == nil {
		fmt.Fprintln(os.Stderr, "tutti:", err)
		os.Exit(launcher.StatusAborted)
	}
	c.engine().Abort(err)
}

func handleOf(c *engine.Comm) *Comm { return engine.HandleOf[Comm](c) }
