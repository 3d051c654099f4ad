package tutti

import (
	"cmp"
	"context"

	"github.com/tutti/tutti/internal/engine"
)

// A Request is something that goes on while its rank computes: messages, as from [Isend], or a function that makes
// collective calls, as from [Comm.Go]. It advances when the rank waits or calls [Request.Done]. A function also advances by
// itself if the rank has a CPU to spare.
//
// A communicator runs functions one after the other, in the order in which they were started, and a blocking
// collective comes after them all. That order must be the same on all ranks. Messages do not wait for them.
// A request belongs to the goroutine that uses its communicator.
type Request engine.Request

func (r *Request) engine() *engine.Request { return (*engine.Request)(r) }

func (r *Request) comm() *Comm { return handleOf(r.engine().Comm()) }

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
	return c.Prepare(work).started()
}

// started starts the request, and leaves any error for Wait.
func (r *Request) started() *Request {
	if err := r.Start(); err != nil {
		r.engine().Refuse(err)
	}
	return r
}

// Start begins the request, and returns at once. Any request may be started again when it is done, which allocates nothing.
func (r *Request) Start() error {
	name := "start"
	if t := r.engine().Transfer(); t != nil {
		name = t.Name
	}
	return r.comm().explain(name, r.engine().Start())
}

// Done advances the request without waiting for any rank, as MPI_Test does. It reports whether the request has ended,
// well or badly, so that [Request.Wait] would not block.
func (r *Request) Done() bool { return r.engine().Test() }

// Wait returns the request's error once it has ended. If the context ends first, that breaks the communicator, and Wait
// returns when the request has given up. An [Irecv] without a message is only taken back, as a [Recv] is.
func (r *Request) Wait(ctx context.Context) error {
	if err := r.engine().Wait(ctx); err != nil {
		return err
	}
	_, err := r.status()
	return r.comm().explain("irecv", err)
}

// Status describes the message of an [Irecv], once [Request.Wait] has returned or [Request.Done] has reported true.
func (r *Request) Status() Status {
	status, _ := r.status() // Wait returns the error
	return status
}

func (r *Request) status() (Status, error) {
	in, length, ok := r.engine().Received()
	if !ok {
		return noStatus, nil
	}
	return received(&in, length, r.engine().Transfer().Element)
}

// WaitAll waits for each of the requests that is not nil, even after an error, and returns the first error.
func WaitAll(ctx context.Context, requests ...*Request) (err error) {
	for _, r := range requests {
		if r != nil {
			err = cmp.Or(err, r.Wait(ctx))
		}
	}
	return err
}
