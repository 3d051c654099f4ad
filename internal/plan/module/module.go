// Package module is the [coll.Module] of packages coll/sm and coll/tuned: a planner and an executor, without the
// communicators, the start-up and the settings that the engine puts around them.
package module

import (
	"context"
	"fmt"
	"time"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/agree"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/node/stall"
	"github.com/tutti/tutti/internal/plan/executor"
	"github.com/tutti/tutti/internal/plan/planner"
)

// A Module is one rank's [coll.Module]. Its maker fills in the exported fields.
type Module struct {
	coll.Module // nil; it has the method that seals the interface

	History  *agree.History
	Planner  *planner.Planner
	Executor *executor.Executor
	Watch    *stall.Watch // which the executor's waits use too
	// Usable, if set, reports whether the memory that the module uses is still there.
	Usable func() bool
	// Fail tells the other ranks, and takes back the buffers of the current call.
	Fail func(cause error)
	// Release is the last thing that Close does.
	Release func() error

	call     coll.Call
	running  bool
	unusable error
	// When Advance first found the call not done, and last looked for the reason.
	since, looked time.Time
}

var (
	errRunning   = fault.Argument("the last call is not done; call Advance until it is")
	errUnmapped  = fault.New(fault.ErrClosed, "the segment has been closed before the module")
	errAbandoned = fault.New(fault.ErrBroken, "it closed its module in the middle of a call")
)

// Start is as in [coll.Module].
func (m *Module) Start(call *coll.Call) error {
	m.checkMemory()
	err := m.unusable
	if err == nil && m.running {
		err = errRunning
	}
	if err == nil {
		m.call, err = checked(call, m.History.Rank, m.History.Size)
	}
	if err != nil {
		return m.explain(err)
	}
	m.running = true
	m.History.Add(&m.call, false)
	return m.outcome(false, m.Executor.Start(&m.Planner.For(&m.call).Plan, &m.call))
}

// Advance is as in [coll.Module].
func (m *Module) Advance() (done bool, err error) {
	if m.checkMemory(); !m.running {
		return m.unusable == nil, m.explain(m.unusable)
	}
	err = executor.ErrPanicked
	defer func() { err = m.outcome(done, err) }()
	if done, err = m.Executor.Advance(); !done && err == nil {
		err = m.look()
	}
	return done, err
}

// look does now and then what a long wait does: it notices deaths, mismatches and stalls.
func (m *Module) look() error {
	now := time.Now()
	if m.since.IsZero() {
		m.since, m.looked = now, now
	}
	if now.Sub(m.looked) < time.Millisecond {
		return nil
	}
	m.looked = now
	awaited, err := m.Executor.Check()
	if err != nil {
		return err
	}
	return m.Watch.Waiting(awaited, m.since)
}

// Run is as in [coll.Module].
func (m *Module) Run(ctx context.Context, call *coll.Call) (err error) {
	if err := m.Start(call); err != nil {
		return err
	}
	err = executor.ErrPanicked
	defer func() { err = m.outcome(true, err) }()
	return m.Executor.Finish(ctx)
}

// outcome ends the call if it is done or has failed.
func (m *Module) outcome(done bool, err error) error {
	if err != nil {
		m.unusable = err
		m.Fail(err)
		m.Executor.Abandon()
	}
	if done || err != nil {
		if !m.since.IsZero() {
			m.Watch.Waited(m.since)
		}
		m.running, m.call, m.since = false, coll.Call{}, time.Time{}
	}
	return m.explain(err)
}

// Close is as in [coll.Module].
func (m *Module) Close() error {
	if m.checkMemory(); m.Release == nil {
		return nil
	}
	if m.running {
		_ = m.outcome(true, errAbandoned) // the caller knows
	}
	release := m.Release
	m.unusable, m.Release = fault.ErrClosed, nil
	m.Executor.Close()
	return m.explain(release())
}

// checkMemory closes the module, without a word to others, if its segment has been closed.
func (m *Module) checkMemory() {
	if m.Usable != nil && m.Release != nil && !m.Usable() {
		m.unusable, m.running, m.Release = errUnmapped, false, nil
		m.Executor.Close()
	}
}

func (m *Module) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("tutti: rank %d: %w", m.History.Rank, err)
}
