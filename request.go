package tutti

import (
	"context"

	"github.com/tutti/tutti/internal/engine"
)

// A Request is a function that makes collective calls in the background, while its rank computes. It advances by
// itself if the rank has a CPU to spare, and otherwise when the rank waits.
//
// A communicator runs its requests one after the other, in the order in which they were started, and a blocking
// collective comes after them all. That order must be the same on all ranks. Messages do not wait for requests.
// A request belongs to the goroutine that uses its communicator.
type Request engine.Request

func (r *Request) engine() *engine.Request { return (*engine.Request)(r) }

// Prepare returns a request that does the work each time that it is started. The work must make its calls with the
// context and the communicator that it is given, and its buffers are its own until [Request.Wait] returns.
func (c *Comm) Prepare(work func(ctx context.Context, c *Comm) error) *Request {
	if work == nil {
		return (*Request)(c.engine().Prepare(nil))
	}
	return (*Request)(c.engine().Prepare(func(ctx context.Context, e *engine.Comm) error { return work(ctx, handleOf(e)) }))
}

// Go is [Comm.Prepare] and [Request.Start]. If the request cannot start, its Wait says why.
func (c *Comm) Go(work func(ctx context.Context, c *Comm) error) *Request {
	r := c.Prepare(work)
	if err := r.Start(); err != nil {
		r.engine().Refuse(err)
	}
	return r
}

// Start begins the work, and returns at once. A request may be started again when it is done.
func (r *Request) Start() error {
	return handleOf(r.engine().Comm()).explain("start", r.engine().Start())
}

// Done reports whether the work has ended, so that [Request.Wait] would not block.
func (r *Request) Done() bool { return r.engine().Done() }

// Wait returns the work's error once it has ended. If the context ends first, that breaks the communicator, and Wait
// returns when the work has given up.
func (r *Request) Wait(ctx context.Context) error { return r.engine().Wait(ctx) }
