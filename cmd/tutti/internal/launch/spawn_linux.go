package launch

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti/internal/topo"
)

// spawn starts one rank, and returns its process id. The caller must be locked to its thread, which is left bound to
// the rank's CPUs: inheritance is the only way to bind a process before its runtime counts them.
func spawn(p *plan, r rankPlan, out *output) (int, error) {
	if len(r.CPUs) > 0 {
		if err := bindThread(r.CPUs); err != nil {
			return 0, fmt.Errorf("cannot bind to CPUs %v: %w; use --bind none", r.CPUs, err)
		}
	}
	stdin := os.Stdin
	if r.Rank != 0 {
		null, err := os.Open(os.DevNull)
		if err != nil {
			return 0, withCure(err)
		}
		defer null.Close()
		stdin = null
	}
	stdout, stderr, err := out.connect(r.Rank)
	if err != nil {
		return 0, withCure(err)
	}
	defer stdout.Close()
	defer stderr.Close()

	env := append(slices.Clip(p.Env), RankVar+"="+strconv.Itoa(r.Rank))
	if r.Node != "" {
		env = append(env, nodeVar+"="+r.Node)
	}
	pid, err := syscall.ForkExec(p.Path, p.Args, &syscall.ProcAttr{
		Env:   env,
		Files: []uintptr{stdin.Fd(), stdout.Fd(), stderr.Fd()},
		Sys:   &syscall.SysProcAttr{Setpgid: true, Pdeathsig: unix.SIGKILL},
	})
	if err != nil {
		return 0, withCure(fmt.Errorf("%s: %w", p.Path, err))
	}
	return pid, nil
}

func withCure(err error) error {
	errno, _ := errors.AsType[syscall.Errno](err)
	switch errno {
	case unix.ENOEXEC:
		return fmt.Errorf("%w; build it for this machine, or give the script a #! line", err)
	case unix.ENOENT:
		return fmt.Errorf("%w; check the interpreter or loader that it names", err)
	case unix.EMFILE:
		return fmt.Errorf("%w; raise ulimit -n, or start fewer ranks", err)
	case unix.EAGAIN:
		return fmt.Errorf("%w; raise ulimit -u, or start fewer ranks", err)
	}
	return err
}

func bindThread(cpus []int) error {
	set := unix.NewCPUSet(slices.Max(cpus) + 1)
	for _, cpu := range cpus {
		set.Set(cpu)
	}
	return unix.SchedSetaffinityDynamic(0, set)
}

// keepAffinity returns a function that gives the calling thread the process's present CPUs again.
func keepAffinity() (restore func()) {
	cpus, err := topo.Allowed()
	return func() {
		if err == nil {
			_ = bindThread(cpus)
		}
	}
}
