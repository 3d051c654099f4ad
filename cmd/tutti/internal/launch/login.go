package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	loginsAtOnce  = 64          // more would only slow each other towards their time-outs
	loginGrace    = time.Second // after one has failed, for others to add their reasons
	refusalsShown = 4
)

// logIn makes every host ready, or else none, so that no rank starts in a job that cannot run.
func (job Job) logIn(pl placement, plans []*plan, signals <-chan os.Signal) (hosts []*remote, status int, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, statusFailed, fmt.Errorf("cannot find this program, to start it on the hosts: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()

	hosts = make([]*remote, len(plans))
	refusals, turns := make([]*failure, len(plans)), make(chan struct{}, loginsAtOnce)
	var logins sync.WaitGroup
	for i, p := range plans {
		logins.Go(func() {
			turns <- struct{}{}
			defer func() { <-turns }()
			if ctx.Err() != nil {
				return
			}
			r := &remote{plan: p, route: job.routeTo(ctx, pl.hosts[i], pl.allocated, self)}
			if f := r.logIn(ctx, self); f == nil {
				hosts[i] = r
			} else if ctx.Err() == nil {
				refusals[i] = f
				time.AfterFunc(loginGrace, cancel)
			}
		})
	}

	interruption := awaitLogins(whenDone(logins.Wait), signals, cancel)
	if interruption == 0 && !slices.Contains(hosts, nil) {
		return hosts, 0, nil
	}
	hangUpAll(slices.DeleteFunc(hosts, func(r *remote) bool { return r == nil }))
	if interruption != 0 {
		return nil, statusSignalled + int(interruption), nil
	}
	refusals = slices.DeleteFunc(refusals, func(f *failure) bool { return f == nil })
	return nil, refusals[0].Status, summarize(refusals)
}

// awaitLogins returns the signal that made it cancel them, if any. Other signals have no rank to go to yet.
func awaitLogins(done <-chan struct{}, signals <-chan os.Signal, cancel func()) (interruption syscall.Signal) {
	for {
		select {
		case <-done:
			return interruption
		case sig := <-signals:
			if slices.Contains(endingSignals, sig) {
				interruption = sig.(syscall.Signal)
				cancel()
			} else if sig == unix.SIGTSTP {
				suspend()
			}
		}
	}
}

func summarize(refusals []*failure) error {
	var lines []string
	for _, f := range refusals[:min(len(refusals), refusalsShown)] {
		lines = append(lines, f.Why)
	}
	if more := len(refusals) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and on %d more", more))
	}
	return errors.New(strings.Join(lines, "\ntutti: "))
}

func hangUpAll(hosts []*remote) {
	var all sync.WaitGroup
	for _, r := range hosts {
		all.Go(func() { r.hangUp(exitPatience) })
	}
	all.Wait()
}

// whenDone runs f in a goroutine, and returns a channel that is closed when it has returned.
func whenDone(f func()) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	return done
}
