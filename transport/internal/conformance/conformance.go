// Package conformance holds every transport to the same behaviour.
package conformance

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/transport"
)

const (
	patience = 30 * time.Second
	// long is more than any transport sends unasked, and tooLong more than it keeps for a rank that has not asked.
	long    = 6 << 20
	tooLong = 80 << 20
)

// A Constructor returns the transports of a new job, by rank, and closes them when the test ends.
type Constructor func(t *testing.T, size int) []network.Transport

// A scenario runs on a job of three.
type scenario struct {
	name string
	run  func(*Job)
}

// RunBasic checks what any [transport.Transport] must do.
func RunBasic(t *testing.T, open func(t *testing.T, size int) []transport.Transport) {
	runAll(t, func(t *testing.T, size int) (all []network.Transport) {
		for _, one := range open(t, size) {
			all = append(all, basic{one})
		}
		return all
	}, basics)
}

// A basic lacks what Tutti's own transports add.
type basic struct{ transport.Transport }

func (basic) Drain() bool                    { return false }
func (basic) Cancel(*transport.Request) bool { return false }

// Run checks a [network.Transport].
func Run(t *testing.T, open Constructor) { runAll(t, open, basics, messages, memory) }

// RunNetwork checks what a [network.Network] adds.
func RunNetwork(t *testing.T, open Constructor) { runAll(t, open, departures) }

func runAll(t *testing.T, open Constructor, lists ...[]scenario) {
	for _, list := range lists {
		for _, s := range list {
			t.Run(s.name, func(t *testing.T) { s.run(Start(t, open(t, 3))) })
		}
	}
}

// A Job drives all its ranks from the test's goroutine.
type Job struct {
	*testing.T
	Ranks []network.Transport
}

// Start returns a job, under a watchdog that ends the process, since a transport that hangs cannot be cleaned up.
func Start(t *testing.T, ranks []network.Transport) *Job {
	watchdog := time.AfterFunc(patience, func() {
		debug.SetTraceback("all")
		panic(t.Name() + " hangs")
	})
	t.Cleanup(func() { watchdog.Stop() })
	return &Job{t, ranks}
}

// Send starts a send.
func (j *Job) Send(from, to int, context uint64, tag int, data []byte) *transport.Request {
	r := &transport.Request{Context: context, Peer: to, Tag: tag, Data: data}
	if err := j.Ranks[from].Send(r); err != nil {
		j.Fatal(err)
	}
	return r
}

// Receive starts a receive into a new buffer.
func (j *Job) Receive(by, from int, context uint64, tag, length int) *transport.Request {
	r := &transport.Request{Context: context, Peer: from, Tag: tag, Data: make([]byte, length)}
	j.Ranks[by].Receive(r)
	return r
}

// Await polls until requests are done. Like a rank that waits, it drains now and then.
func (j *Job) Await(requests ...*transport.Request) {
	for _, r := range requests {
		j.until(r.Done.Load)
	}
}

// Succeed is Await for requests that must not fail.
func (j *Job) Succeed(requests ...*transport.Request) {
	j.Helper()
	for _, r := range requests {
		if j.Await(r); r.Err != nil {
			j.Fatal(r.Err)
		}
	}
}

// Expect waits for a receive, and checks its data.
func (j *Job) Expect(r *transport.Request, want []byte) {
	j.Helper()
	if j.Succeed(r); r.Length != len(want) || !bytes.Equal(r.Data[:r.Length], want) {
		j.Fatalf("the %d bytes with tag %d are not the %d that were sent", r.Length, r.Tag, len(want))
	}
}

// Only returns the job as it is while other ranks make no calls.
func (j *Job) Only(ranks ...int) *Job {
	only := &Job{j.T, make([]network.Transport, len(j.Ranks))}
	for _, rank := range ranks {
		only.Ranks[rank] = j.Ranks[rank]
	}
	return only
}

// Connect passes a message between two ranks.
func (j *Job) Connect(from, to int) {
	j.Helper()
	j.Succeed(j.Send(from, to, 0, 0, nil), j.Receive(to, from, 0, 0, 0))
}

func (j *Job) until(condition func() bool) {
	for turn := 1; !condition(); turn++ {
		moved := false
		for _, rank := range j.Ranks {
			if rank != nil {
				rank.Poll()
				moved = turn%16 == 0 && rank.Drain() || moved
			}
		}
		if turn%256 == 0 && !moved {
			time.Sleep(50 * time.Microsecond)
		}
	}
}

// settle gives all that can move the time to do so.
func (j *Job) settle() {
	for quiet := 0; quiet < 20; quiet++ {
		for _, rank := range j.Ranks {
			if rank != nil && rank.Drain() {
				quiet = 0
			}
		}
		if quiet > 0 {
			time.Sleep(100 * time.Microsecond)
		}
	}
}

// Text returns bytes that depend on their seed and their place.
func Text(seed, length int) []byte {
	const period = 65521 // a prime, so that no misplaced frame passes for the right one
	pattern := make([]byte, min(length, period))
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(pattern)
	return bytes.Repeat(pattern, length/period+1)[:length]
}

func heap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}
