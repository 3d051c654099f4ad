package testbed

import (
	"fmt"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

// Tmpfs covers each of dirs with an empty file system of so many bytes, until the test ends.
// Only the calling goroutine, which must be the test's, and the processes that it starts see them.
func Tmpfs(t testing.TB, bytes int, dirs ...string) {
	t.Helper()
	// The namespace belongs to the thread. Left locked, the thread ends with the goroutine and is never reused.
	runtime.LockOSThread()
	Need(t, "a mount namespace", unix.Unshare(unix.CLONE_NEWNS))
	Need(t, "private mounts", unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
	for _, dir := range dirs {
		Need(t, "a tmpfs", unix.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprint("size=", bytes)))
		t.Cleanup(func() {
			if err := unix.Unmount(dir, unix.MNT_DETACH); err != nil {
				t.Errorf("unmount %s: %v", dir, err)
			}
		})
	}
}
