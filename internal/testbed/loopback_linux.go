package testbed

import (
	"os/exec"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

// Loopback gives the calling goroutine, which must be the test's, and the processes that it starts a network of their
// own. It returns a function for the same goroutine, after which every packet is lost without a word.
func Loopback(t testing.TB) (cut func()) {
	t.Helper()
	Programs(t, "ip", "nft")
	runtime.LockOSThread() // as in Tmpfs
	Need(t, "a network namespace", unix.Unshare(unix.CLONE_NEWNET))
	run := func(command ...string) {
		if out, err := exec.CommandContext(t.Context(), command[0], command[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", command, err, out)
		}
	}
	run("ip", "link", "set", "lo", "up")
	return func() {
		run("nft", "add table inet cut; add chain inet cut in { type filter hook input priority 0; policy drop; }")
	}
}
