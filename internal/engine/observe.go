package engine

import (
	"context"
	"time"

	"github.com/tutti/tutti/internal/engine/profile"
	"github.com/tutti/tutti/internal/engine/stats"
)

// runObserved is run for a rank that keeps statistics or a profile.
func (c *Comm) runObserved(ctx context.Context, collective string) error {
	p, call := c.process, profile.Call{Name: collective, Bytes: stats.Length(&c.call, c.size), Root: -1}
	if c.call.Kind.Rooted() {
		call.Root = c.members.At(c.call.Root)
	}
	call.Start = profile.Now()
	err := c.run(ctx, false)
	if call.End = profile.Now(); p.Stats != nil {
		p.Stats.Served(collective, call.Bytes, time.Duration(call.End-call.Start))
	}
	if err == nil && p.RecordsCalls() {
		c.recordCollective(&call)
	}
	return err
}

func (c *Comm) recordCollective(call *profile.Call) {
	p := c.process
	if c.profiled == nil {
		c.profiled = p.Profile.Group(c.members)
	}
	if call.Group = c.profiled; p.Host == nil {
		call.Place = p.Callers.Find()
	}
	p.Profile.Collective(call)
}
