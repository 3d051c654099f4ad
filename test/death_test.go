package test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/testbed"
)

// promptly is Tutti's bound of one second, and slack for a loaded machine.
const promptly = 10 * time.Second

func recvFrom(source int) rankFunc {
	return func(ctx context.Context, c *tutti.Comm) error {
		_, err := tutti.Recv(ctx, c, []int{0}, source, 0)
		return err
	}
}

func bcastFrom(root int) rankFunc {
	return func(ctx context.Context, c *tutti.Comm) error { return tutti.Bcast(ctx, c, make([]int, large), root) }
}

func TestKilledRankIsNamedToEveryWaitingRank(t *testing.T) {
	const busy, victim = 2, 3
	allreduce := func(ctx context.Context, c *tutti.Comm) error {
		buf := make([]int, large)
		return tutti.Allreduce(ctx, c, buf, buf, tutti.Sum)
	}
	send := func(ctx context.Context, c *tutti.Comm) error {
		return tutti.Send(ctx, c, make([]int, 1<<20), victim, 0)
	}

	for name, calls := range map[string][2]rankFunc{
		"barrier":                  {barrier, barrier},
		"allreduce":                {allreduce, allreduce},
		"bcast from it":            {bcastFrom(victim), bcastFrom(victim)},
		"bcast from a busy rank":   {bcastFrom(busy), bcastFrom(busy)},
		"send to it":               {send, send},
		"recv from it":             {recvFrom(victim), recvFrom(victim)},
		"recv from any":            {recvFrom(tutti.AnySource), recvFrom(tutti.AnySource)},
		"recv from a busy rank":    {recvFrom(busy), recvFrom(busy)},
		"recv from a waiting rank": {recvFrom(1), recvFrom(victim)},
	} {
		t.Run(name, func(t *testing.T) {
			ranks := job{size: 4, main: func(ctx context.Context, world *tutti.Comm) error {
				if ready(); world.Rank() >= busy {
					return stayBusy()
				}
				return blames(calls[world.Rank()](ctx, world), tutti.ErrLost, victim)
			}}.start(t)
			awaitReady(t, ranks...)
			ranks[victim].kill()
			for _, waiting := range ranks[:busy] {
				waiting.exits(t, promptly, 0)
			}
		})
	}
}

func TestRankKilledAmidTrafficIsNamed(t *testing.T) {
	for _, singleCopy := range []string{"on", "off"} {
		t.Run("single copy "+singleCopy, func(t *testing.T) {
			ranks := job{size: 3, env: []string{"TUTTI_SINGLE_COPY=" + singleCopy}, main: func(ctx context.Context, world *tutti.Comm) error {
				err := everything(ctx, world)
				for ready(); err == nil; {
					err = everything(ctx, world)
				}
				return blames(err, tutti.ErrLost, 2)
			}}.start(t)
			outlive(t, ranks, 2)
		})
	}
}

// outlive kills one rank once all are ready. The others must then succeed promptly.
func outlive(t *testing.T, ranks []*process, victim int) {
	t.Helper()
	awaitReady(t, ranks...)
	ranks[victim].kill()
	for rank, p := range ranks {
		if rank != victim {
			p.exits(t, promptly, 0)
		}
	}
}

func TestStoppedRankIsNotDeclaredDead(t *testing.T) {
	t.Parallel()
	ranks := job{size: 2, main: func(ctx context.Context, world *tutti.Comm) error {
		if ready(); world.Rank() == 1 {
			return errors.Join(stayBusy(), everything(ctx, world))
		}
		return everything(ctx, world)
	}}.start(t)
	awaitReady(t, ranks...)
	testbed.Stop(t, ranks[1].cmd.Process)
	time.Sleep(1500 * time.Millisecond) // longer than a death may go unnoticed
	check(t, ranks[1].cmd.Process.Signal(syscall.SIGCONT))
	ranks[1].release()
	succeed(t, ranks...)
}

func TestForkedChildDoesNotKeepADeadRankAlive(t *testing.T) {
	ranks := job{size: 2, main: func(ctx context.Context, world *tutti.Comm) error {
		if world.Rank() == 0 {
			ready()
			return blames(world.Barrier(ctx), tutti.ErrLost, 1)
		}
		pid, errno := forkIdler()
		if errno != 0 {
			return errno
		}
		fmt.Println(pid)
		return stayBusy()
	}}.start(t)
	awaitReady(t, ranks[0])
	child, err := strconv.Atoi(ranks[1].line(t))
	check(t, err)
	ranks[1].kill()
	ranks[0].exits(t, promptly, 0)
	if _, err := findSegment(strconv.Itoa(child)); err != nil {
		t.Errorf("the child was meant to outlive the rank, holding the segment: %v", err)
	}
}

// forkIdler forks without exec, as a C library might. The child keeps all descriptors until its stdin ends.
// It has no Go runtime, so it must not grow its stack.
//
//go:nosplit
//go:norace
func forkIdler() (pid uintptr, errno syscall.Errno) {
	var b byte
	pid, _, errno = syscall.RawSyscall6(syscall.SYS_CLONE, uintptr(syscall.SIGCHLD), 0, 0, 0, 0, 0)
	if pid == 0 && errno == 0 {
		_, _, _ = syscall.RawSyscall6(syscall.SYS_READ, 0, uintptr(unsafe.Pointer(&b)), 1, 0, 0, 0)
		_, _, _ = syscall.RawSyscall6(syscall.SYS_EXIT_GROUP, 0, 0, 0, 0, 0, 0)
	}
	return pid, errno
}
