package node

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Each rank holds a POSIX lock on its own byte of the segment's file. The kernel drops it when the process ends,
// however that happens. Unlike a process id it is never reused and means the same in every namespace; unlike an
// open socket, a forked child does not inherit it. A stopped process keeps it.

const livesEvery = 100 * time.Millisecond

func lifeLock(rank int) unix.Flock_t {
	return unix.Flock_t{Type: unix.F_WRLCK, Start: int64(rank), Len: 1}
}

func (n *Node) holdLifeLock() error {
	if n.Goroutines {
		return nil
	}
	lock := lifeLock(n.Rank)
	if err := unix.FcntlFlock(uintptr(n.Segment.Descriptor()), unix.F_SETLK, &lock); err != nil {
		return fmt.Errorf("cannot lock the %s segment (%w); choose another with TUTTI_SHM_BACKING", n.Segment.Backing(), err)
	}
	return nil
}

// lookUp returns a rank's process id as this process sees it, which is 0 for one in another PID namespace, and
// whether the process exists.
func (n *Node) lookUp(rank int) (pid int, alive bool) {
	if n.Goroutines || rank == n.Rank {
		return os.Getpid(), true
	}
	lock := lifeLock(rank)
	err := unix.FcntlFlock(uintptr(n.Segment.Descriptor()), unix.F_GETLK, &lock)
	return int(lock.Pid), err != nil || lock.Type != unix.F_UNLCK
}

// confirm reports whether a rank's process exists, and enters its death in the header if not.
func (n *Node) confirm(rank int) bool {
	_, alive := n.lookUp(rank)
	if !alive && n.entries[rank].state.CompareAndSwap(present, dead) {
		n.header.departed.Store(1)
	}
	return alive
}

// checkLives looks for dead ranks, unless some rank has just done so for all.
func (n *Node) checkLives() {
	now, last := time.Now().UnixNano(), n.header.checked.Load()
	if time.Duration(now-last).Abs() < livesEvery || !n.header.checked.CompareAndSwap(last, now) {
		return
	}
	for rank := range n.entries {
		if n.entries[rank].state.Load() == present {
			n.confirm(rank)
		}
	}
}
