// Package dialtest gives a test a network of its own.
package dialtest

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
)

const marker = "DIALTEST_ISOLATED"

// Isolated runs body in a network namespace that has only loopback. That needs root, and a top-level test.
// A namespace belongs to a thread, which goroutines do not keep to, so the test runs again in a process of its own.
func Isolated(t *testing.T, body func()) {
	t.Helper()
	if os.Getenv(marker) == t.Name() {
		Shell(t, "ip link set lo up")
		body()
		return
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=1m")
	cmd.Env = append(os.Environ(), marker+"="+t.Name(), "GORACE=atexit_sleep_ms=0")
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

// Shell runs a script, for the body of [Isolated] only.
func Shell(t *testing.T, script string) {
	t.Helper()
	if os.Getenv(marker) != t.Name() {
		t.Fatal("this would change the machine's own network")
	}
	if out, err := exec.CommandContext(t.Context(), "sh", "-ec", script).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// Drop sets up a firewall that drops, without a word, the packets that match an nft expression.
func Drop(t *testing.T, match string) {
	t.Helper()
	Shell(t, "nft 'table inet wall { chain in { type filter hook input priority 0; "+match+" drop; }; }'")
}
