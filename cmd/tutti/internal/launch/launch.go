// Package launch starts the ranks of a job, and sees to it that they all end.
//
// A job has two processes besides its ranks:
//
//	launcher ── pipe ──▶ keeper ──▶ ranks ──▶ whatever they start
//
// The launcher, which calls [Run], makes a plan and sends it down the pipe, followed by each signal that it gets. The
// keeper is the same program started again. It starts the ranks, relays their output and adopts their orphans. It has
// a session of its own, so it outlives whatever kills the launcher, and takes the end of the pipe as the order to kill
// everything below it. Should the keeper be killed instead, the launcher clears out its session.
//
// On other hosts, an agent stands in for the launcher. It too is the same program:
//
//	launcher ── ssh or srun ──▶ agent ── pipe ──▶ keeper ──▶ ranks
//
// The agent's stdin and stdout are the only connection. They carry the plan, signals, the ranks' input and output,
// and the connections by which ranks find rank 0 at start-up. When they end or fall silent, the agent closes the pipe.
package launch

import (
	"context"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Job describes what to start.
type Job struct {
	Ranks   int      // 0: one for each slot of the hosts
	Command []string // the program and its arguments

	// With none of the next three, ranks run on the nodes of a Slurm allocation, or else on this machine.
	Nodes    int      // pretend nodes to split this machine into
	HostList []string // each as in "a,b:4"
	Hostfile string
	PerNode  int    // slots on every host, whatever its own count
	SSH      string // a shell's command to use in place of ssh

	HostTimeout time.Duration // for a host to answer, at its login and later; 0 is UsualHostTimeout
	KeepGoing   bool          // a host that is lost, or a rank that fails without aborting, does not end the others
	MinRanks    int           // if not 0, the job keeps going, and succeeds if so many ranks exit with status 0
	Explains    bool          // a rank that exits with status 1 has said why, and gets no line

	// Export adds to the launcher's environment, which ranks inherit: NAME=value sets, and NAME must be set already.
	Export []string

	Bind        Binding
	CPUsPerRank int // 0 shares out all the allowed CPUs

	TagOutput      bool      // start each line with its rank
	Stdin          *os.File  // for rank 0; nil reads as empty
	Stdout, Stderr io.Writer // nil discards
}

// UsualHostTimeout is about as long as the ranks take to give up on a peer that is cut off.
const UsualHostTimeout = 30 * time.Second

// Exit statuses for failures that are not a rank's own. They follow the shell's.
const (
	statusFailed    = 1
	statusBadJob    = 2
	statusCannotRun = 126
	statusNotFound  = 127
	statusSignalled = 128 // plus the signal's number
)

// Any program that can call Run, a test included, must be able to be a keeper or an agent; so no main function is
// asked to. Neither ends by os.Exit, whose hooks are for programs that reached main: the race detector's sleeps.
func init() {
	switch {
	case len(os.Args) == 1 && os.Args[0] == keeperName:
		syscall.Exit(keep())
	case len(os.Args) == 2 && os.Args[1] == agentName:
		syscall.Exit(serveAsAgent())
	}
}

// Run runs the job until none of its processes is left, and passes this process's signals on meanwhile. The end of
// ctx counts as SIGTERM.
//
// The status is the one to exit with, error or not. A rank's failure is no error: it gives the status, and a line on
// the job's Stderr.
func Run(ctx context.Context, job Job) (status int, err error) {
	pl, plans, err := job.plans()
	if err != nil {
		return statusBadJob, err
	}
	if len(job.Command) == 0 || job.Command[0] == "" {
		return statusBadJob, errNoProgram
	}
	signals, stop := signalsOf(ctx)
	defer stop()
	if pl.hosts == nil || len(pl.hosts) == 1 && !pl.allocated && isLocal(ctx, pl.hosts[0]) {
		return job.runHere(plans[0], signals)
	}
	return job.runOnHosts(pl, plans, signals)
}

func (job Job) runHere(p *plan, signals <-chan os.Signal) (status int, err error) {
	if status, err = p.settle(); err != nil {
		return status, err
	}
	files := keeperFiles{stdout: job.Stdout, stderr: job.Stderr}
	if job.Stdin != nil && !inBackground(job.Stdin) {
		files.stdin = job.Stdin
	}
	keeper, err := startKeeper(p, files)
	if err != nil {
		return statusFailed, err
	}
	for {
		select {
		case sig := <-signals:
			if keeper.tell(order{Signal: sig.(syscall.Signal)}); sig == unix.SIGTSTP {
				suspend()
			}
		case <-keeper.ended:
			return keeper.status()
		}
	}
}
