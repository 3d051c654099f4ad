package tcp

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti/transport/internal/flow"
)

const (
	// tick is how long peers may go unattended. Each one costs a busy rank a timer's interruption.
	tick = 10 * time.Millisecond
	// A socket that is full is not watched, but tried again after this long.
	retry = time.Millisecond
)

// progress is the progress goroutine, which polls for a rank that computes or sleeps. It answers peers that ask after a
// context, lets those that close get rid of their data, and goes on with this rank's own requests. While the rank polls,
// it only asks the rank for a sweep now and then, and stays off the sockets.
func (t *endpoint) progress() {
	timer := time.NewTimer(tick)
	defer timer.Stop()
	rest := func(length time.Duration) {
		timer.Reset(length)
		select {
		case <-timer.C:
		case <-t.ctx.Done():
		}
	}
	audited := time.Now()
	for t.ctx.Err() == nil {
		switch {
		case t.sleepers.Load() > 0:
			rest(5 * tick)
		case t.sweepDue.Swap(true):
			t.pollForRank()
		default:
			rest(tick)
		}
		if time.Since(audited) > t.cfg.Silence/8 {
			audited = time.Now()
			t.inBackground(t.dropSilent)
		}
	}
}

// pollForRank does what Poll would, and sleeps until there may be more to do.
func (t *endpoint) pollForRank() {
	sleep := 5 * tick
	t.inBackground(func() {
		t.sweep()
		if t.pushAll(); t.isBlocked() {
			sleep = retry
		}
	})
	t.poller.await(&t.poller.background, sleep)
}

// Sleep returns when there is input, or after so long. The progress goroutine stays off the sockets meanwhile, or the
// sleeper might never see what it has read.
func (t *endpoint) Sleep(most time.Duration) {
	t.sleepers.Add(1)
	defer t.sleepers.Add(-1)
	t.mu.Lock()
	moved := t.moved
	if t.isBlocked() {
		most = min(most, retry/4)
	}
	t.mu.Unlock()
	if !moved {
		t.poller.sleep(most)
	}
}

// isBlocked reports whether output waits for room in a socket.
func (t *endpoint) isBlocked() bool {
	return slices.ContainsFunc(t.flow.Busy(), func(p *flow.Peer) bool { return t.links[p.Rank].socket != none && p.HasOutput() })
}

// inBackground is how the transport's own goroutines do what may finish requests.
func (t *endpoint) inBackground(work func()) {
	t.mu.Lock()
	work()
	wake := t.moved && t.cfg.Wake != nil
	t.mu.Unlock()
	if wake {
		t.cfg.Wake()
	}
}

// dropSilent gives up on hosts that leave data unacknowledged. Keepalive covers only idle connections,
// and the kernel would retransmit for a quarter of an hour.
func (t *endpoint) dropSilent() {
	for _, l := range t.links {
		if l != nil && l.socket != none && l.socket.unanswered(t.cfg.Silence) {
			t.salvage(l)
			t.hangUp(l, unix.ETIMEDOUT)
		}
	}
}
