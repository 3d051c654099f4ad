package launch

import (
	"context"
	"os"
	"os/signal"
	"slices"

	"golang.org/x/sys/unix"
)

var (
	// endingSignals ask the job to end. Ranks that do not oblige are killed.
	endingSignals = []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM}
	// otherSignals are only passed on.
	otherSignals = []os.Signal{unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGTSTP, unix.SIGCONT}
)

// signalsOf returns the signals for a launcher to pass on, with SIGTERM for the end of ctx.
func signalsOf(ctx context.Context) (_ <-chan os.Signal, stop func()) {
	signals := make(chan os.Signal, 16)
	catch(signals, slices.Concat(endingSignals, otherSignals))
	forget := context.AfterFunc(ctx, func() { signals <- unix.SIGTERM })
	return signals, func() {
		signal.Stop(signals)
		forget()
	}
}

// catch leaves ignored signals alone, so that nohup reaches the ranks.
func catch(c chan<- os.Signal, signals []os.Signal) {
	for _, sig := range signals {
		if !signal.Ignored(sig) {
			signal.Notify(c, sig)
		}
	}
}

// surviveBrokenPipes catches SIGPIPE rather than ignoring it, because ranks would inherit the ignoring.
func surviveBrokenPipes() { signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE) }

// suspend stops this process, as the shell expects after Ctrl-Z.
func suspend() { _ = unix.Kill(os.Getpid(), unix.SIGSTOP) }
