package fabric

import "time"

// tick is how long peers may go unattended. Each one costs a busy rank a timer's interruption.
const tick = 10 * time.Millisecond

// progress is the progress goroutine. It reads control messages, and polls for a rank that computes or sleeps, as tcp's does.
func (t *Transport) progress() {
	timer := time.NewTimer(tick)
	defer timer.Stop()
	// What the control transport takes in while somebody polls it, as at start-up, stirs nobody.
	rounds := time.NewTicker(10 * tick)
	defer rounds.Stop()
	for {
		select {
		case <-t.stop:
			return
		case <-t.cfg.Stirred:
			t.inBackground(t.pollControl)
		case <-rounds.C:
			t.inBackground(t.pollControl)
		case <-timer.C:
			next := tick
			if t.sweepDue.Swap(true) {
				t.inBackground(func() { next = t.pollForRank() })
			}
			timer.Reset(next)
		}
	}
}

// pollForRank does what Poll would, and returns how soon to do so again.
func (t *Transport) pollForRank() time.Duration {
	moved := t.moved
	t.moved = false
	t.sweep()
	busy := t.moved || len(t.active) > 0
	if t.moved = t.moved || moved; busy {
		return pause
	}
	return tick
}

func (t *Transport) inBackground(work func()) {
	t.mu.Lock()
	work()
	wake := t.moved && t.cfg.Wake != nil
	t.unlock()
	if wake {
		t.cfg.Wake()
	}
}

// A turn is how long a rank polls before it yields to Go's scheduler. One that never did would lose its processor in a
// call of the library every 10 ms, after which Go's monitor wakes some fifty times, on the rank's own CPU.
type turn struct {
	polls int
	began time.Time
}

// isOver counts a poll.
func (t *turn) isOver() bool {
	const pollsPerLook, length = 256, 4 * time.Millisecond
	if t.polls++; t.polls%pollsPerLook != 0 || time.Since(t.began) < length {
		return false
	}
	t.began = time.Now()
	return true
}
