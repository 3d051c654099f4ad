// Package wait is the one place where a rank waits for another: it spins, then yields, then sleeps.
package wait

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	bareSpins   = 1024 // a few microseconds; PAUSE would add more to so short a wait than it saves
	pausedSpins = 512  // some tens of microseconds
	costlySpins = 64   // as long; no longer, since nodes that share a machine cannot see whether they crowd it

	pausesPerProgress = 4
	turnsPerYield     = 32 // of a restless Progress, on a CPU that no other rank needs
	mostAbstained     = 255

	// Waking a sleeper takes some 50 µs, so yielding for this long keeps that to a few percent of the wait.
	yieldFor = time.Millisecond
	// On a crowded CPU one yield can outlast yieldFor, though the peer has yet to get a turn.
	yieldsPerLook = 16

	firstNap = time.Millisecond
	shortNap = 200 * time.Microsecond
	longNap  = 50 * time.Millisecond // bounds how late a sleeper sees its context end, or a failure

	drowsyYields = 2
	drowsyNap    = 4 * time.Millisecond // about a time slice, for which a crowded rank may go without Progress anyway

	napsPerWait = 8 // with Sockets, a nap is this part of the wait so far
)

// A Policy says how the ranks of a node share its CPUs. One goroutine at a time waits with each copy of it.
type Policy struct {
	Crowded    bool // ranks outnumber CPUs: a spinning rank keeps the one it waits for from running
	Costly     bool // a look is a system call, so that few make a long spin
	Goroutines bool // the ranks are goroutines of one process
	Guest      bool // the thread is another runtime's: no goroutine needs it, and leaving it would cost two switches
	Attentive  bool // Progress has work of which no bell tells, so naps are short
	Restless   bool // and cannot tell whether it had any, so it runs at every look, and the rank never sleeps
	Drowsy     bool // it is Crowded, and the rank that it waits for may itself be waiting for the network

	// Progress, if set, does work that other ranks may be waiting for. It reports whether there was any.
	Progress func() bool

	// Sockets, if set, sleeps until a peer that rings no bell may have sent something, or else reports false. The
	// rank then sleeps on whichever of the two it waits for, and looks at the other ever more rarely.
	Sockets func(peer int, most time.Duration) bool

	Observer Observer // may be nil
	Napper   Napper   // likewise

	abstain, abstained int // waits that are still to go without spinning, and how many were last set
}

// An Observer follows the waits that outlast spinning. A peer is a rank of the job, or negative for any.
type Observer interface {
	// Waiting is called again and again in a long wait. An error ends it.
	Waiting(peer int, since time.Time) error
	// Waited is called at the end.
	Waited(since time.Time)
	// Describe completes the words "waiting for".
	Describe(peer int) string
}

// A Napper has its own way to sleep, for when a futex would hold up other goroutines.
type Napper interface {
	// Nap sleeps for at most so long, or else reports false.
	Nap(time.Duration) bool
}

// Until returns nil once ready reports true. Whoever makes it true rings the bell afterwards. In a long wait it
// returns the error of the context, of check or of the observer, if they have one.
func (p *Policy) Until(ctx context.Context, bell *Bell, ready func() bool, check func() error, peer func() int) error {
	if p.briefly(ready) {
		return nil
	}
	start, observer := time.Now(), cmp.Or[Observer](p.Observer, nobody{})
	defer observer.Waited(start)
	if p.yield(ready) {
		return nil
	}
	for nap := firstNap; ; {
		var ticket uint32
		sleepy := !p.Restless
		if sleepy {
			ticket = bell.listen()
		}
		err := check()
		if err == nil {
			err = observer.Waiting(peer(), start)
		}
		if ctx.Err() != nil && err == nil {
			err = fmt.Errorf("%w while waiting for %s", ctx.Err(), observer.Describe(peer()))
		}
		// A peer may have done its part just before it failed, so ready has the last word.
		if ready() {
			return nil
		}
		if err != nil {
			return err
		}
		if p.Progress != nil && p.Progress() || !sleepy {
			if nap = firstNap; p.yield(ready) {
				return nil
			}
			continue
		}
		if p.Sockets != nil {
			nap = min(max(time.Since(start)/napsPerWait, shortNap), longNap)
		} else if p.Attentive {
			nap = shortNap
		}
		if deadline, ok := ctx.Deadline(); ok {
			nap = min(nap, max(time.Until(deadline), shortNap))
		}
		if (p.Napper == nil || !p.Napper.Nap(nap)) && (p.Sockets == nil || !p.Sockets(peer(), nap)) {
			bell.sleep(ticket, nap)
		}
		if ready() {
			return nil
		}
		nap = min(2*nap, longNap)
	}
}

// Glance is the start of a wait for one word, without the cost of calls. It reports whether the word came to
// have the value; if not, the caller goes on with Until.
func (p *Policy) Glance(word *atomic.Uint64, value uint64) bool {
	if p.Crowded || p.Goroutines {
		return false
	}
	for range bareSpins {
		if word.Load() == value {
			return true
		}
	}
	return false
}

// Doze is the start of a wait that the bell alone will end. It reports whether a drowsyNap was enough; if not, the caller
// goes on with Until. A Drowsy rank that only yielded would take as many turns on the CPU as the one that has work.
func (p *Policy) Doze(bell *Bell, ready func() bool) bool {
	if !p.Drowsy || p.Napper != nil {
		return false
	}
	for range drowsyYields {
		if yieldCPU(); ready() {
			return true
		}
	}
	start := time.Now()
	defer cmp.Or[Observer](p.Observer, nobody{}).Waited(start)
	for left := drowsyNap; left > 0; left = drowsyNap - time.Since(start) { // the bell also rings for other ranks' waits
		if ticket := bell.listen(); !ready() {
			bell.sleep(ticket, left)
		}
		if ready() {
			return true
		}
	}
	return false
}

// briefly spins, and then yields. Where yielding ends a wait that spinning did not, other programs may have pushed
// the peer onto this rank's CPU, so ever more of the next waits go without spinning.
func (p *Policy) briefly(ready func() bool) bool {
	if p.Crowded && !p.Goroutines { // each turn on the CPU should touch as little memory as it can
		for range yieldsPerLook {
			if yieldCPU(); ready() {
				return true
			}
		}
		return false
	}
	if p.Goroutines || p.abstain > 0 {
		p.abstain = max(p.abstain-1, 0)
		return p.yieldOnce(ready)
	}
	if p.spin(ready) {
		p.abstained = 0
		return true
	}
	if !p.yieldOnce(ready) {
		return false
	}
	p.abstained = min(2*p.abstained+1, mostAbstained)
	p.abstain = p.abstained
	return true
}

func (p *Policy) spin(ready func() bool) bool {
	if p.Costly {
		for range costlySpins {
			if ready() {
				return true
			}
		}
		return false
	}
	for range bareSpins {
		if ready() {
			return true
		}
	}
	for i := range pausedSpins {
		if pause(); ready() {
			return true
		}
		if p.Restless && i%pausesPerProgress == 0 {
			p.Progress()
		}
	}
	return false
}

func (p *Policy) yieldOnce(ready func() bool) bool {
	for range yieldsPerLook {
		if p.Restless && p.turn(ready) {
			return true
		}
		if p.Goroutines {
			runtime.Gosched()
		} else {
			yieldCPU()
		}
		if ready() {
			return true
		}
	}
	return false
}

// Yield lets other goroutines and threads that wait for this CPU have it.
func (p *Policy) Yield() {
	if !p.Guest {
		runtime.Gosched()
	}
	yieldCPU()
}

func yieldCPU() { _, _ = unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }

// turn keeps a host as quick to answer as it is in its own waits.
func (p *Policy) turn(ready func() bool) bool {
	turns := turnsPerYield
	if p.Crowded || p.Costly || p.abstain > 0 {
		turns = 1
	}
	for range turns {
		if p.Progress(); ready() {
			return true
		}
	}
	return false
}

func (p *Policy) yield(ready func() bool) bool {
	for start := time.Now(); time.Since(start) < yieldFor; {
		if !p.Guest {
			runtime.Gosched() // another goroutine may owe a call on another communicator
		}
		if p.Progress != nil && !p.Restless {
			p.Progress()
		}
		if p.yieldOnce(ready) {
			return true
		}
	}
	return false
}

type nobody struct{}

func (nobody) Waiting(int, time.Time) error { return nil }
func (nobody) Waited(time.Time)             {}
func (nobody) Describe(peer int) string     { return fmt.Sprint("rank ", peer) }
