//go:build cgo

package main

import (
	"slices"
	"sync"
	"sync/atomic"
)

// A relay lets the work of requests use the host's point-to-point. That work runs on Tutti's threads, which must not
// call the host, so it leaves orders here. A thread of the host's carries them out whenever it advances the host.
type relay struct {
	inUse atomic.Bool // transports is not empty

	mu         sync.Mutex
	transports []*hostTransport // those on which a work is running
	orders     []func()
	wake       func() // a work that waits for a message
}

// during runs a request's work. T may be nil.
func (t *hostTransport) during(work, wake func()) {
	if t == nil {
		work()
		return
	}
	r := &t.host.relay
	r.change(func() { r.transports, r.wake, t.relayed = append(r.transports, t), wake, true })
	defer r.change(func() {
		r.transports, t.relayed = slices.DeleteFunc(r.transports, func(other *hostTransport) bool { return other == t }), false
	})
	work()
}

func (r *relay) change(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
	r.inUse.Store(len(r.transports) > 0)
}

func (r *relay) order(f func()) { r.change(func() { r.orders = append(r.orders, f) }) }

// orderAndWait returns once the order has been carried out.
func (r *relay) orderAndWait(f func()) {
	done := make(chan struct{})
	r.order(func() {
		defer close(done)
		f()
	})
	<-done
}

// serve carries out the orders, and polls their messages. It leaves that to a thread that is already at it.
func (r *relay) serve() {
	if !r.inUse.Load() || !r.mu.TryLock() {
		return
	}
	defer r.mu.Unlock()
	for _, f := range r.orders {
		f()
	}
	r.orders = slices.Delete(r.orders, 0, len(r.orders))
	for _, t := range r.transports {
		before := len(t.pending)
		if t.poll(); len(t.pending) < before {
			r.wake()
		}
	}
}
