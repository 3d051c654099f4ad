// Package queue runs a communicator's requests on a goroutine, in the order in which they were started.
package queue

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// An Item is work that can be pushed again each time that it is done.
type Item struct {
	Work func(context.Context) error
	Err  error // of the work, once it is done

	turn uint64 // in the queue, from 1
	next *Item
}

// A Queue belongs to one goroutine, but that its items may call Refuse and Nap. A nil queue has never had an item.
type Queue struct {
	ctx    context.Context
	cancel context.CancelFunc
	broken atomic.Pointer[error]

	mu          sync.Mutex
	first, last *Item
	pushed      uint64 // items so far
	ended       atomic.Uint64

	started, finished, nudged chan struct{} // each holds a token if that has happened since the last look
	patience, nap             *time.Timer
	awaited                   atomic.Bool // the owner is in Await
}

// New returns a queue, whose goroutine lasts until Close.
func New() *Queue {
	q := &Queue{
		started: make(chan struct{}, 1), finished: make(chan struct{}, 1), nudged: make(chan struct{}, 1),
		patience: time.NewTimer(0), nap: time.NewTimer(0),
	}
	q.ctx, q.cancel = context.WithCancel(context.Background())
	go q.serve()
	return q
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Push has an item run when the earlier ones are done.
func (q *Queue) Push(it *Item) {
	q.pushed++
	it.turn = q.pushed
	q.mu.Lock()
	if q.first == nil {
		q.first = it
	} else {
		q.last.next = it
	}
	q.last = it
	q.mu.Unlock()
	signal(q.started)
}

// IsDone reports whether an item has ended, or has never been pushed.
func (q *Queue) IsDone(it *Item) bool { return it.turn == 0 || it.turn <= q.ended.Load() }

// IsIdle reports whether all are done.
func (q *Queue) IsIdle() bool { return q == nil || q.ended.Load() == q.pushed }

// Await returns when over reports true, which it asks whenever an item has ended, or else with the context's error.
// It calls tick at first, and then at least as often as that asks for.
func (q *Queue) Await(ctx context.Context, over func() bool, tick func() (again time.Duration)) error {
	defer q.patience.Stop()
	q.awaited.Store(true)
	defer q.awaited.Store(false)
	for q.Nudge(); !over(); {
		q.patience.Reset(tick())
		select {
		case <-q.finished:
		case <-q.patience.C:
			if err := ctx.Err(); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// Nap is how an item sleeps where only one goroutine can run at a time, and the owner may have work. In a system call
// it would keep the owner from running for many milliseconds. Elsewhere Nap does nothing, and reports false.
func (q *Queue) Nap(most time.Duration) bool {
	if q.awaited.Load() || runtime.GOMAXPROCS(0) > 1 {
		return false
	}
	q.nap.Reset(min(most, time.Millisecond)) // since no peer can wake it
	select {
	case <-q.nudged:
	case <-q.nap.C:
	}
	return true
}

// Nudge ends a Nap.
func (q *Queue) Nudge() {
	if q != nil {
		signal(q.nudged)
	}
}

func (q *Queue) pop() (it *Item) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if it = q.first; it != nil {
		q.first, it.next = it.next, nil
	}
	return it
}

func (q *Queue) serve() {
	for open := true; open; _, open = <-q.started {
		for it := q.pop(); it != nil; it = q.pop() {
			q.run(it)
		}
	}
}

var errExited = errors.New("the request's work ended its goroutine")

func (q *Queue) run(it *Item) {
	it.Err = errExited
	defer func() {
		exited := errors.Is(it.Err, errExited)
		q.ended.Add(1)
		if signal(q.finished); exited {
			go q.serve()
		}
	}()
	if err := q.Refusal(); err != nil {
		it.Err = err
	} else {
		it.Err = it.Work(q.ctx)
	}
}

// Refuse gives all further items an error in place of their work.
func (q *Queue) Refuse(cause error) {
	if q != nil {
		q.broken.CompareAndSwap(nil, &cause)
	}
}

// Refusal returns the first cause that Refuse has been given.
func (q *Queue) Refusal() error {
	if err := q.broken.Load(); err != nil {
		return *err
	}
	return nil
}

// Stop follows Refuse. It ends the context of the item that is running and waits for it, as Await does.
func (q *Queue) Stop(tick func() (again time.Duration)) {
	if q != nil {
		q.cancel()
		_ = q.Await(context.Background(), q.IsIdle, tick) // only a context could make it fail
	}
}

// Close ends the goroutine. The queue must be idle.
func (q *Queue) Close() {
	q.cancel()
	close(q.started)
}
