package engine

import (
	"context"
	"runtime"

	"github.com/tutti/tutti/internal/agree"
	"github.com/tutti/tutti/internal/board"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/plan/executor"
)

// With these a host steps through short plans without entering Go.

// MayExpress reports whether it may, on this communicator.
func (c *Comm) MayExpress() bool {
	return c.port != nil && !c.SpansNodes() && !c.process.Settings.Check && !c.process.RecordsCalls()
}

// Express returns what it needs for that.
func (c *Comm) Express(pinner *runtime.Pinner) board.Express { return c.port.Express(pinner) }

// ShortSteps returns the length of the last call's plan, if that is short and has served more than once. Else it returns 0.
func (c *Comm) ShortSteps() int {
	if !c.ran.Reused || !c.port.IsExpress(&c.ran.Plan) {
		return 0
	}
	return len(c.ran.Loop)
}

// LastPlan returns the last call's, and its signature.
func (c *Comm) LastPlan() (*plan.Plan, agree.Signature) { return &c.ran.Plan, c.history.Signature }

// Assist makes a step for the host, as [board.Port.Assist] does, and waits for that.
func (c *Comm) Assist(ctx context.Context, step *board.ShortStep, data []byte) (taken []byte, err error) {
	c.unusable, err = errBusy, executor.ErrPanicked
	defer c.conclude(&err)
	for {
		if taken, done := c.port.Assist(step, data); done || c.port.Err() != nil {
			return taken, c.port.Err()
		}
		if err := c.port.Await(ctx, nil); err != nil {
			return nil, err
		}
	}
}

// TryStep is to Assist as [Comm.Advance] is to Run.
func (c *Comm) TryStep(step *board.ShortStep, data []byte, look Look) (taken []byte, done bool, err error) {
	if taken, done = c.port.Assist(step, data); !done {
		if err = c.port.Err(); err == nil && look.Pending > 0 {
			err = c.diagnose(look, c.port.Awaited(), c.port.Check())
		}
	}
	if done || err != nil {
		c.stopDiagnosing()
		c.conclude(&err)
	}
	return taken, done, err
}
