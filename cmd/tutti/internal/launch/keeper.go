package launch

import (
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// keeperName is the keeper's whole command line. It leaves out "tutti", so that killing the launcher by name spares
// the process that cleans up after it.
const keeperName = "job-keeper"

// The keeper's ends of the pipes to its parent.
const (
	ordersFD  = 3
	reportsFD = 4 // only an agent gives one
)

// How long each stage of a job's end may last. The job is over as soon as no process is left.
const (
	failureGrace   = 1500 * time.Millisecond // for ranks to notice a failed peer, and say so
	interruptGrace = 4 * time.Second         // for ranks to act on an ending signal
	orphanGrace    = 100 * time.Millisecond  // for what ranks leave behind, such as a tee, to finish
	termGrace      = time.Second             // from SIGTERM to SIGKILL
	killPatience   = 10 * time.Second        // for SIGKILL to work
	killInterval   = 20 * time.Millisecond   // between rounds of SIGKILL, which a fork may have slipped through
	flushPatience  = time.Second             // for an interrupted job's last output to be taken
)

// A stage is how far a job has come towards its end. It only ever rises.
type stage int

const (
	running    stage = iota
	warned           // SIGTERM follows when the alarm rings
	ranksGone        // the same, and only orphans are left
	terminated       // SIGKILL follows
	killed           // more SIGKILL follows
	abandoned        // what is left cannot be killed
)

// A keeper runs one machine's ranks. One goroutine owns it, and never waits for output to be taken while a process
// is left: a stuck reader must not keep a job alive.
type keeper struct {
	plan    *plan
	out     *output
	reports *gob.Encoder // if it is set, failures are for the launcher to print
	ranks   map[int]int  // rank by process id, until reaped; the id is also that of the rank's process group

	signals  chan os.Signal // to pass on
	wind     chan struct{}  // closed when the job has failed on another host
	children chan os.Signal // SIGCHLD
	orphaned chan struct{}  // closed when the launcher has gone

	stage       stage
	alarm       <-chan time.Time
	killedAt    time.Time
	interrupted bool // somebody wants the job to end
	failureSummary
}

// keep is the keeper's main function.
func keep() int {
	// Ranks inherit their CPUs from this thread, and are killed when it ends.
	runtime.LockOSThread()
	_ = os.WriteFile("/proc/self/comm", []byte(keeperName), 0)
	unix.CloseOnExec(ordersFD)

	var p plan
	orders := gob.NewDecoder(os.NewFile(ordersFD, "orders"))
	if err := orders.Decode(&p); err != nil {
		fmt.Fprintf(os.Stderr, "tutti: the job's keeper got no plan from its launcher: %v\n", err)
		return statusFailed
	}
	// Where a sandbox refuses this, orphans are lost; ranks and their living descendants are still found.
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

	k := &keeper{
		plan:     &p,
		out:      newOutput(os.Stdout, os.Stderr, p.TagOutput),
		ranks:    map[int]int{},
		signals:  make(chan os.Signal, 16),
		wind:     make(chan struct{}),
		children: make(chan os.Signal, 1),
		orphaned: make(chan struct{}),
	}
	if p.Relayed {
		unix.CloseOnExec(reportsFD)
		k.reports = gob.NewEncoder(os.NewFile(reportsFD, "reports"))
	}
	k.listen(orders)
	k.start()
	if k.supervise(); !p.Relayed {
		k.conclude(&p)
	}
	k.finish()
	return k.status
}

func (k *keeper) listen(orders *gob.Decoder) {
	catch(k.signals, endingSignals)
	signal.Notify(k.children, unix.SIGCHLD)
	surviveBrokenPipes()
	go func() {
		defer close(k.orphaned)
		for o := range decodeAll[order](orders) {
			if o.Wind {
				close(k.wind)
			} else {
				k.signals <- o.Signal
			}
		}
	}()
}

func (k *keeper) start() {
	defer keepAffinity()()
	for _, r := range k.plan.Ranks {
		pid, err := spawn(k.plan, r, k.out)
		if err != nil {
			k.fail(failure{Status: statusCannotRun, Why: fmt.Sprintf("cannot start rank %d%s: %v", r.Rank, k.plan.where(), err), Fatal: true})
			k.warn(0)
			return
		}
		k.ranks[pid] = r.Rank
		k.reap() // the kernel does not remember which child ended first
	}
}

// supervise returns when no process is left.
func (k *keeper) supervise() {
	for orphaned, wind := k.orphaned, k.wind; k.reap() && k.stage != abandoned; {
		if len(k.ranks) == 0 && k.stage < ranksGone {
			k.enter(ranksGone, orphanGrace)
		}
		select {
		case <-k.children:
		case sig := <-k.signals:
			k.pass(sig)
		case <-wind:
			wind = nil
			k.warn(failureGrace)
		case <-k.alarm:
			k.escalate()
		case <-orphaned:
			orphaned, k.interrupted, k.ending = nil, true, true
			k.kill()
		}
	}
}

// reap collects the children that have ended, and reports whether any is left. The keeper adopts orphans, so when
// it has no child it has no descendant.
func (k *keeper) reap() bool {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return !errors.Is(err, syscall.ECHILD)
		}
		if rank, ok := k.ranks[pid]; ok {
			delete(k.ranks, pid)
			k.rankEnded(rank, ending(status))
		}
	}
}

func (k *keeper) rankEnded(rank int, how ending) {
	switch {
	case how.status() == 0:
		if k.finished++; k.reports != nil {
			_ = k.reports.Encode(report{Finished: true}) // as in fail
		}
	case how.status() == statusSignalled+int(unix.SIGPIPE) && k.out.failure() != nil:
		// The rank is not at fault, and its peers have nothing to add.
		k.fail(failure{Status: how.status(), OfRank: true, Fatal: true})
		k.warn(0)
	default:
		f := failure{Status: how.status(), OfRank: true, Fatal: !k.plan.KeepGoing, Forced: k.interrupted || k.stage >= terminated}
		switch {
		case f.isAbort():
			f.Why, f.Fatal = fmt.Sprintf("rank %d%s aborted the job", rank, k.plan.where()), true
		case f.Status != statusFailed || !k.plan.Explains:
			f.Why = fmt.Sprintf("rank %d%s %v", rank, k.plan.where(), how)
		}
		if k.fail(f); k.ending {
			k.warn(failureGrace)
		}
	}
}

func (k *keeper) fail(f failure) {
	if k.add(f) && k.reports != nil {
		_ = k.reports.Encode(report{Failure: &f}) // if the agent has gone, so have its orders
		k.reasons = nil
	}
}

// pass sends sig to each rank's process group, as a terminal would.
func (k *keeper) pass(sig os.Signal) {
	for pid := range k.ranks {
		_ = unix.Kill(-pid, sig.(syscall.Signal))
	}
	if slices.Contains(endingSignals, sig) {
		k.interrupted, k.ending = true, true
		k.warn(interruptGrace)
	}
}

// warn starts the job's end, unless that has begun.
func (k *keeper) warn(grace time.Duration) {
	if k.stage == running {
		k.enter(warned, grace)
	}
}

func (k *keeper) escalate() {
	switch {
	case k.stage < terminated:
		signalDescendants(unix.SIGTERM, unix.SIGCONT) // a stopped process could not act on it
		k.enter(terminated, termGrace)
	case k.stage == killed && time.Since(k.killedAt) > killPatience:
		k.fail(failure{Status: statusFailed, Why: fmt.Sprintf(
			"processes %v%s outlived SIGKILL; they are stuck in the kernel, or another user's", descendants(), k.plan.where())})
		k.stage = abandoned
	default:
		k.kill()
	}
}

func (k *keeper) kill() {
	if k.stage < killed {
		k.killedAt = time.Now()
	}
	signalDescendants(unix.SIGKILL)
	k.enter(killed, killInterval)
}

func (k *keeper) enter(s stage, d time.Duration) { k.stage, k.alarm = s, time.After(d) }

// finish delivers the rest of the output. It waits as long as the reader likes, unless the job was interrupted.
func (k *keeper) finish() {
	delivered, summary := make(chan struct{}), k.failureSummary
	go func() {
		defer close(delivered)
		k.out.close(summary)
	}()
	var giveUp <-chan time.Time
	for orphaned := k.orphaned; ; {
		if k.interrupted && giveUp == nil {
			giveUp = time.After(flushPatience)
		}
		select {
		case sig := <-k.signals:
			k.pass(sig)
		case <-orphaned:
			orphaned, k.interrupted = nil, true
		case <-giveUp:
			k.status = cmp.Or(k.status, statusFailed)
			return
		case <-delivered:
			if k.out.lost() != nil {
				k.status = cmp.Or(k.status, statusFailed)
			}
			return
		}
	}
}
