package testbed

import (
	"context"
	"os/exec"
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
