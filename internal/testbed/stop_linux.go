package testbed

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// Stop returns once a child process has stopped. Its threads run on for a while after the signal is sent.
func Stop(t testing.TB, child *os.Process) {
	t.Helper()
	check(t, child.Signal(unix.SIGSTOP))
	await(t, func() error {
		var info unix.Siginfo
		check(t, unix.Waitid(unix.P_PID, child.Pid, &info, unix.WSTOPPED|unix.WNOHANG|unix.WNOWAIT, nil))
		if info.Signo == 0 {
			return fmt.Errorf("process %d has not stopped", child.Pid)
		}
		return nil
	})
}
