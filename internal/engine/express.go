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

// Assist makes a step for the host, as [board.Port.Assist] does.
func (c *Comm) Assist(ctx context.Context, step *board.ShortStep, data []byte) (taken []byte, err error) {
	c.unusable, err = errBusy, executor.ErrPanicked
	defer c.conclude(&err)
	return c.port.Assist(ctx, step, data)
}
