package testbed

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// A Host is one machine of a [Cluster].
type Host struct {
	Name string

	number  int // the end of its addresses
	cluster *Cluster
	init    *exec.Cmd
	power   io.Closer // init's stdin, which closes even if the test is killed
}

// initScript is a host's first process, whose end is that of all others. It reaps orphans while it waits for cat.
const initScript = `
	mount -t proc proc /proc
	mount -t sysfs sysfs /sys
	mount -t tmpfs run /run
	mount -t tmpfs shm /dev/shm
	for file in etc/*; do mount --bind "$file" "/$file"; done
	echo "$1" >/proc/sys/kernel/hostname
	mkdir /run/sshd
	"$(command -v sshd)" -f "$PWD/sshd_config" -E /run/sshd.log
	until [ -e /run/sshd.pid ]; do sleep 0.02; if grep -i 'fatal\|cannot' /run/sshd.log; then exit 1; fi; done
	echo up
	exec >/dev/null 2>&1
	cat`

func (h *Host) boot() error {
	cmd := exec.Command("sh", "-e", "init", h.Name)
	cmd.Dir = h.cluster.Home
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:   syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWPID | syscall.CLONE_NEWIPC,
		Unshareflags: syscall.CLONE_NEWNS, // with which Go also makes the mounts private
	}
	power, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	console, err := cmd.StdoutPipe()
	if cmd.Stderr = cmd.Stdout; err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	h.init, h.power = cmd, power
	if said, _ := io.ReadAll(console); string(said) != "up\n" {
		return fmt.Errorf("%s does not boot: %s", h.Name, said)
	}
	return nil
}

func (h *Host) halt() {
	if h.init != nil {
		h.power.Close()
		_ = h.init.Wait() // how it ends says nothing of the test
	}
}

// proc returns a path below the directory of the host's first process.
func (h *Host) proc(path string) string { return fmt.Sprintf("/proc/%d/%s", h.init.Process.Pid, path) }

// start starts a command in the named namespaces of the host.
func (h *Host) start(cmd *exec.Cmd, namespaces ...string) error {
	var files []*os.File
	for _, name := range namespaces {
		file, err := os.Open(h.proc("ns/" + name))
		if err != nil {
			return err
		}
		defer file.Close()
		files = append(files, file)
	}
	started := make(chan error)
	go func() {
		// Namespaces belong to the thread. Left locked, it ends with the goroutine and is never reused.
		runtime.LockOSThread()
		err := unix.Unshare(unix.CLONE_FS)
		for i := 0; i < len(files) && err == nil; i++ {
			err = unix.Setns(int(files[i].Fd()), 0)
		}
		if err == nil {
			err = cmd.Start()
		}
		started <- err
	}()
	return <-started
}

// CommandLines returns those of the host's living processes, with spaces between the arguments.
func (h *Host) CommandLines() (lines []string) {
	paths, _ := filepath.Glob(h.proc("root/proc/[0-9]*/cmdline")) // the pattern is well formed
	for _, path := range paths {
		if text, _ := os.ReadFile(path); len(text) > 0 {
			lines = append(lines, strings.ReplaceAll(strings.TrimSuffix(string(text), "\x00"), "\x00", " "))
		}
	}
	return lines
}

// AwaitNone returns when no process on any host has one of the words in its command line.
func (c *Cluster) AwaitNone(t testing.TB, words ...string) {
	t.Helper()
	for _, h := range c.all() {
		await(t, func() error {
			for _, line := range h.CommandLines() {
				if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(line, word) }) {
					return fmt.Errorf("%q is left on %s", line, h.Name)
				}
			}
			return nil
		})
	}
}

// watchdog bounds every wait, so that a hang is a failure with a name. It is no timing target.
const watchdog = 60 * time.Second

// await returns when a condition gives no error.
func await(t testing.TB, condition func() error) {
	t.Helper()
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		if err := condition(); err == nil {
			return
		} else if time.Since(start) > watchdog {
			t.Fatal(err)
		}
	}
}
