package engine

import (
	"context"

	"github.com/tutti/tutti/internal/engine/queue"
	"github.com/tutti/tutti/internal/fault"
)

// A Request is work that a communicator does in the background, or messages that it moves, each time that it is started.
type Request struct {
	comm     *Comm
	item     queue.Item
	transfer *Transfer // nil for work
}

var errOutside = fault.Argument("the communicator that a request's work is given lasts only as long as that work")

// Prepare returns a request that has yet to be started.
func (c *Comm) Prepare(work func(context.Context, *Comm) error) *Request {
	r := &Request{comm: c}
	if work != nil {
		r.item.Work = func(ctx context.Context) error {
			given, p := c.background, c.process
			policy := p.Background
			given.unusable, policy.Napper = nil, c.queue
			given.waitAs(policy)
			defer func() {
				if given.unusable != nil {
					c.queue.Refuse(given.unusable)
				}
				given.unusable = errOutside
				given.waitAs(p.Node.Policy)
			}()
			return work(ctx, given)
		}
	}
	return r
}

// Comm returns the request's communicator.
func (r *Request) Comm() *Comm { return r.comm }

// Start begins the messages, or has the work begin once that of earlier requests has ended.
func (r *Request) Start() error {
	c := r.comm
	switch err := c.Usable(); {
	case err != nil:
		return err
	case c.inRequest:
		return errInRequest
	case !r.Done():
		return fault.Argument("the request is still running; wait for it before starting it again")
	case r.transfer != nil:
		return r.transfer.start(c)
	case r.item.Work == nil:
		return fault.Argument("the request has no work; give it a function")
	}
	if c.queue == nil {
		c.queue, c.background = queue.New(), &Comm{core: c.core, rank: c.rank, size: c.size, inRequest: true}
	}
	c.queue.Push(&r.item)
	return nil
}

// Refuse gives a request that could not start the error that Wait is to return.
func (r *Request) Refuse(err error) {
	if r.item.Err = err; r.transfer != nil {
		r.transfer.err = err
	}
}

// Done reports whether Wait would return at once.
func (r *Request) Done() bool {
	if r.transfer != nil {
		return r.transfer.isDone(r.comm)
	}
	return r.comm == nil || r.comm.queue.IsDone(&r.item)
}

// Test is Done, after it has advanced the request as far as it can without waiting.
func (r *Request) Test() bool {
	if r.transfer != nil {
		return r.transfer.test(r.comm)
	}
	if !r.Done() {
		r.comm.giveWay()
	}
	return r.Done()
}

// Wait returns the request's error, once it has ended. A context that ends first breaks the communicator, but for a lone receive.
func (r *Request) Wait(ctx context.Context) error {
	c := r.comm
	if r.transfer != nil {
		return r.transfer.wait(ctx, c)
	}
	if r.Done() && (c == nil || c.queue == nil || c.unusable != nil) {
		return r.item.Err
	}
	if c.unusable != nil {
		return c.Explain("wait", c.unusable) // another goroutine is using it
	}
	if err := c.awaitRequests(ctx, r.Done); err != nil {
		return c.Explain("wait", err)
	}
	_ = c.requestsFailure() // for later calls
	return r.item.Err
}
