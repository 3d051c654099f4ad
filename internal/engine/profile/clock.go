package profile

import (
	"math"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti/internal/kernel/element"
)

// A Time is nanoseconds on Linux's CLOCK_MONOTONIC.
type Time int64

// Go reads that clock without a system call, but hides its origin. The closest of a few pairs of readings gives that.
var epoch, atEpoch = func() (epoch time.Time, at Time) {
	closest := time.Hour
	for range 5 {
		var t unix.Timespec
		before := time.Now()
		_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &t) // every Linux has it
		if gap := time.Since(before); gap < closest {
			closest, epoch, at = gap, before.Add(gap/2), Time(t.Nano())
		}
	}
	return epoch, at
}()

// Now returns the time.
func Now() Time { return atEpoch + Time(time.Since(epoch)) }

// A reading says how far rank 0's clock was ahead of this rank's, at some time on this rank's.
type reading struct{ at, ahead Time }

// readClocks goes down the tree of all ranks. A rank asks its parent for the time, which lies between the question and the
// answer. If that allows their clocks to be the same, they are taken to be: most are, on one machine.
func (t *tree) readClocks() (r reading, err error) {
	const tries = 8
	var theirs [2]Time // a parent's time, and how far rank 0's is ahead of that
	least, most := Time(math.MinInt64), Time(math.MaxInt64)
	for range tries {
		if t.parent < 0 {
			break
		}
		asked := Now()
		if err := t.Send(t.parent, nil); err != nil {
			return r, err
		}
		if err := t.Receive(t.parent, element.Bytes(theirs[:])); err != nil {
			return r, err
		}
		least, most = max(least, theirs[0]-Now()), min(most, theirs[0]-asked)
	}
	if r.ahead = theirs[1]; least > 0 || most < 0 {
		r.ahead += least + (most-least)/2
	}
	for _, child := range t.children {
		for range tries {
			if err := t.Receive(child, nil); err != nil {
				return r, err
			}
			if err := t.Send(child, element.Bytes([]Time{Now(), r.ahead})); err != nil {
				return r, err
			}
		}
	}
	r.at = Now()
	return r, nil
}

// between returns a function from this rank's clock to rank 0's, which allows for a steady drift.
func between(first, last reading) func(Time) Time {
	drift := float64(last.ahead-first.ahead) / float64(max(1, last.at-first.at))
	return func(t Time) Time { return t + first.ahead + Time(drift*float64(t-first.at)) }
}
