package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// hostPatience is how long an interrupted job waits for a host: a little more than its keeper may take.
const hostPatience = interruptGrace + termGrace + flushPatience + time.Second

// A conductor is the launcher of a job on hosts. It does for hosts what a keeper does for ranks.
type conductor struct {
	hosts     []*remote
	out       *output
	relays    sync.WaitGroup // of the hosts' output
	cutOff    atomic.Bool    // a host was lost before all of its output had come
	tunnels   atomic.Uint32  // so far
	successes atomic.Int64   // ranks that have exited with status 0

	signals  <-chan os.Signal
	failures chan failure
	ended    chan *remote

	interrupted, woundUp bool
	failureSummary
}

func (job Job) runOnHosts(pl placement, plans []*plan, signals <-chan os.Signal) (status int, err error) {
	dir, err := os.Getwd()
	if err != nil {
		return statusFailed, fmt.Errorf("cannot tell the hosts where to run: %w; change to a directory that exists", err)
	}
	c := &conductor{
		out:     newOutput(cmp.Or(job.Stdout, io.Discard), cmp.Or(job.Stderr, io.Discard), false),
		signals: signals, failures: make(chan failure), ended: make(chan *remote),
	}
	for _, p := range plans {
		p.Relayed, p.Dir, p.OneOutput = true, dir, c.out.stdout == c.out.stderr
	}
	surviveBrokenPipes()
	if c.hosts, status, err = job.logIn(pl, plans, signals); status != 0 {
		return status, err
	}
	defer hangUpAll(c.hosts)

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if err := c.start(ctx, job.Stdin); err != nil {
		return statusFailed, fmt.Errorf("cannot take the hosts' output: %w", withCure(err))
	}
	c.supervise()
	c.finished = int(c.successes.Load())
	c.conclude(plans[0])
	return c.finish(job.TagOutput), nil
}

func (c *conductor) start(ctx context.Context, stdin *os.File) error {
	for _, r := range c.hosts {
		if err := c.relayOutput(r); err != nil {
			return err
		}
	}
	if to := c.hosts[0].link.Stream(stdinStream); stdin == nil {
		to.Close()
	} else {
		go pour(to, input{ctx, stdin})
	}
	c.tellAll(order{Start: true})
	for _, r := range c.hosts {
		go c.follow(ctx, r)
	}
	return nil
}

// relayOutput merges a host's lines with the others', as its keeper has merged its ranks'.
func (c *conductor) relayOutput(r *remote) error {
	stdout, stderr, err := c.out.connect(r.plan.Ranks[0].Rank)
	if err != nil {
		return err
	}
	c.relays.Go(func() { c.relay(stdout, r.link.Stream(stdoutStream)) })
	if stderr != stdout {
		c.relays.Go(func() { c.relay(stderr, r.link.Stream(stderrStream)) })
	}
	return nil
}

func (c *conductor) relay(to io.WriteCloser, from io.ReadCloser) {
	if err := copyAndClose(to, from); err != nil && !errors.Is(err, syscall.EPIPE) {
		c.cutOff.Store(true)
	}
}

func (c *conductor) tellAll(o order) {
	for _, r := range c.hosts {
		r.tell(o)
	}
}

// follow takes a host's reports, until its ranks have ended or it is lost.
func (c *conductor) follow(ctx context.Context, r *remote) {
	defer deliver(ctx, c.ended, r)
	for report := range decodeAll[report](r.reports) {
		switch {
		case report.Ended:
			return
		case report.Finished:
			c.successes.Add(1)
		case report.Failure != nil:
			deliver(ctx, c.failures, *report.Failure)
		default:
			go c.leadTunnel(r.link.Stream(report.Tunnel))
		}
	}
	deliver(ctx, c.failures, r.loss())
}

func deliver[T any](ctx context.Context, to chan<- T, value T) {
	select {
	case to <- value:
	case <-ctx.Done():
	}
}

// supervise returns when every host has ended, or is given up.
func (c *conductor) supervise() {
	var giveUp <-chan time.Time
	for left := slices.Clone(c.hosts); len(left) > 0; {
		if c.interrupted && giveUp == nil {
			giveUp = time.After(hostPatience)
		}
		select {
		case sig := <-c.signals:
			c.pass(sig)
		case f := <-c.failures:
			if c.add(f); f.Fatal && !c.woundUp {
				c.woundUp = true
				c.tellAll(order{Wind: true})
			}
		case ended := <-c.ended:
			left = slices.DeleteFunc(left, func(r *remote) bool { return r == ended })
		case <-giveUp:
			for _, r := range left {
				r.link.Close()
				c.add(failure{Status: statusFailed, Why: fmt.Sprintf(
					"%s does not answer; its ranks are killed when it has not heard from here for %v", r.plan.Host, r.plan.HostTimeout)})
			}
			return
		}
	}
}

func (c *conductor) pass(sig os.Signal) {
	c.tellAll(order{Signal: sig.(syscall.Signal)})
	if slices.Contains(endingSignals, sig) {
		c.interrupted, c.ending = true, true
	}
	if sig == unix.SIGTSTP {
		for _, r := range c.hosts {
			r.link.Flush()
		}
		suspend()
	}
}

// finish delivers the rest of the output, and returns the job's status. It waits as long as the reader likes, unless
// the job was interrupted.
func (c *conductor) finish(tagged bool) int {
	c.out.tagged = tagged // the keepers have added the tags, and only the last newline is left to add
	summary := c.failureSummary
	delivered := whenDone(func() {
		if c.relays.Wait(); c.cutOff.Load() && summary.status == 0 && summary.reasons == nil {
			summary.add(failure{Status: statusFailed, Why: "the job's output is incomplete: a host was lost before it had sent all"})
		}
		if c.out.close(summary); c.out.lost() != nil {
			summary.add(failure{Status: statusFailed})
		}
	})
	for giveUp := (<-chan time.Time)(nil); ; {
		if c.interrupted && giveUp == nil {
			giveUp = time.After(flushPatience)
		}
		select {
		case sig := <-c.signals:
			c.pass(sig)
		case <-giveUp:
			return cmp.Or(c.status, statusFailed)
		case <-delivered:
			return summary.status
		}
	}
}
