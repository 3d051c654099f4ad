package test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/testbed"
)

// forbidSingleCopy makes process_vm_readv answer EPERM in this process, as it does in many containers.
func forbidSingleCopy() error {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the system call's number
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_PROCESS_VM_READV, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	runtime.LockOSThread() // both calls must come from one thread
	defer runtime.UnlockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return fmt.Errorf("seccomp: %w", errno)
	}
	return nil
}

var singleCopyOn = []string{"TUTTI_SINGLE_COPY=on", "TUTTI_VERBOSE=1"}

func TestForbiddenSingleCopyFallsBackQuietly(t *testing.T) {
	for name, forbidden := range map[string][]int{"first rank": {0}, "last rank": {2}, "all ranks": {0, 1, 2}} {
		t.Run(name, func(t *testing.T) {
			stderr := job{size: 3, env: singleCopyOn, main: everything, before: func(rank int) error {
				if slices.Contains(forbidden, rank) {
					return forbidSingleCopy()
				}
				return nil
			}}.run(t)
			if strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, "single copy off") {
				t.Errorf("want only TUTTI_VERBOSE's line, with single copy off; got:\n%s", stderr)
			}
		})
	}
}

func scatterLarge(ctx context.Context, c *tutti.Comm) error {
	return tutti.Scatter(ctx, c, make([]int, large), make([]int, large*c.Size()), 0)
}

func gatherLarge(ctx context.Context, c *tutti.Comm) error {
	return tutti.Gather(ctx, c, make([]int, large*c.Size()), make([]int, large), 0)
}

// Once the system call is forbidden, the calls that use it fail, and the others do not.
func TestSingleCopyIsUsedWhereItRelievesABusyRank(t *testing.T) {
	testbed.Ptrace(t)
	forbid := func(ctx context.Context, world *tutti.Comm) error {
		return errors.Join(world.Barrier(ctx), forbidSingleCopy())
	}
	scatterFails := func(ctx context.Context, world *tutti.Comm) error {
		if err := scatterLarge(ctx, world); err == nil || !strings.Contains(err.Error(), "set TUTTI_SINGLE_COPY=off") {
			return errors.Join(errors.New("the scatter did not need process_vm_readv"), err)
		}
		return nil
	}
	main := inTurn(everything, forbid, bcastFrom(0), gatherLarge, scatterFails)
	wantWords(t, job{size: 2, env: singleCopyOn, main: main}.run(t), "single copy on")
}

func TestReaderLearnsWhyALenderLeft(t *testing.T) {
	testbed.Ptrace(t)
	ranks := job{size: 2, env: singleCopyOn, main: func(ctx context.Context, world *tutti.Comm) error {
		if ready(); world.Rank() == 1 {
			return errors.Join(stayBusy(), blames(scatterLarge(ctx, world), tutti.ErrBroken, 0))
		}
		ended, cancel := context.WithCancel(ctx)
		cancel()
		return errors.Join(stayBusy(), scatterLarge(ended, world))
	}}.start(t)
	awaitReady(t, ranks...)
	ranks[0].release()
	ranks[0].exits(t, promptly, 1, context.Canceled.Error())
	ranks[1].release()
	succeed(t, ranks[1])
}
