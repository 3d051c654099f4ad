package wait

import (
	"sync/atomic"
	"time"
)

// An Outcome is what an attendant's work has found.
type Outcome int

// The outcomes.
const (
	Idle  Outcome = iota // there is nothing to do
	Stuck                // there is, but not now
	Moved
)

// Attend runs work on a goroutine whenever a bell rings, and once a second. While there is something to do it comes
// back sooner, though ever later if that is stuck. It goes on until stop returns.
func Attend(bell *Bell, work func() Outcome) (stop func()) {
	const least, most = 20 * time.Microsecond, time.Second
	var stopping atomic.Bool
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for nap := least; ; {
			ticket := bell.listen()
			if stopping.Load() {
				return
			}
			switch work() {
			case Idle:
				nap = most
			case Moved:
				nap = least
			default:
				nap = min(2*nap, most)
			}
			if bell.sleep(ticket, nap); bell.word.Load() != ticket {
				nap = least
			}
		}
	}()
	return func() {
		stopping.Store(true)
		bell.Ring()
		<-stopped
	}
}
