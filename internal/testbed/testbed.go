// Package testbed gives tests what they need beyond Go: privileges, namespaces, memory and programs.
//
// A test that lacks one of these skips, with the reason. In CI it fails, so that no test stops running unnoticed.
package testbed

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// Need ends the test if err, which says why the machine lacks something, is not nil.
func Need(t testing.TB, what string, err error) {
	t.Helper()
	switch {
	case err == nil:
	case os.Getenv("CI") == "true":
		t.Fatalf("CI must provide %s: %v", what, err)
	default:
		t.Skipf("needs %s: %v", what, err)
	}
}

// Slow leaves a test to `make test`, which runs one package at a time, so that `go test ./...` stays short.
func Slow(t testing.TB) {
	t.Helper()
	if !RunsSlow() {
		t.Skip("is slow; set SLOW=1")
	}
}

// RunsSlow reports whether such tests run.
func RunsSlow() bool {
	return !testing.Short() && (os.Getenv("SLOW") != "" || os.Getenv("CI") == "true")
}

// Root needs the test to run as root.
func Root(t testing.TB) {
	t.Helper()
	if uid := os.Geteuid(); uid != 0 {
		Need(t, "root", fmt.Errorf("the user id is %d", uid))
	}
}

// Stranger is a user id that belongs to nobody, for a process that a test under [Root] has started.
const Stranger = 54321

// Memory needs so many bytes to be available.
func Memory(t testing.TB, bytes int) {
	t.Helper()
	info, _ := os.ReadFile("/proc/meminfo") // if that fails, so does the scan
	_, line, _ := strings.Cut(string(info), "MemAvailable:")
	var kib int
	_, err := fmt.Sscan(line, &kib)
	if err == nil && kib<<10 < bytes {
		err = fmt.Errorf("%d MiB are available", kib>>10)
	}
	Need(t, fmt.Sprintf("%d MiB of memory", bytes>>20), err)
}

// Ptrace needs processes to be allowed to read their siblings' memory.
func Ptrace(t testing.TB) {
	t.Helper()
	text, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope") // without Yama there is no limit
	scope := strings.TrimSpace(string(text))
	if scope == "3" || scope > "0" && os.Geteuid() != 0 {
		Need(t, "access to other processes' memory", fmt.Errorf("kernel.yama.ptrace_scope is %s", scope))
	}
}
