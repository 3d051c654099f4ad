package testbed

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// Isolated returns a command that runs in a network namespace of its own, with loopback and nothing else.
func Isolated(ctx context.Context, t testing.TB, command ...string) *exec.Cmd {
	t.Helper()
	Root(t)
	Programs(t, "ip")
	cmd := exec.CommandContext(ctx, "sh", append([]string{"-c", `ip link set lo up && exec "$@"`, "sh"}, command...)...)
	cmd.Env, cmd.SysProcAttr = Environ(), &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	return cmd
}

// InIsolation runs the test again in an [Isolated] namespace. It reports true there, and false here once that has ended.
func InIsolation(t *testing.T) bool {
	t.Helper()
	const inside = "TESTBED_ISOLATED"
	if os.Getenv(inside) != "" {
		return true
	}
	cmd := Isolated(t.Context(), t, os.Args[0], "-test.v", "-test.run", "^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
	cmd.Env = append(cmd.Env, inside+"=1")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v:\n%s", err, out)
	} else if !strings.Contains(string(out), "--- PASS: "+t.Name()+" ") {
		t.Skipf("%s", out)
	}
	return false
}
