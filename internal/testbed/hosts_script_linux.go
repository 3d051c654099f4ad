package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// A Script is a shell that runs on a [Host].
type Script struct {
	t              testing.TB
	text           string
	cmd            *exec.Cmd
	stdout, stderr transcript
	ended          chan struct{}
}

type transcript struct {
	sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.Lock()
	defer t.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.Lock()
	defer t.Unlock()
	return t.text.String()
}

// Start starts a script as root, in the home directory, with little but PATH in its environment.
func (h *Host) Start(t testing.TB, script string) *Script {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), watchdog)
	s := &Script{t: t, text: script, cmd: exec.CommandContext(ctx, "sh", "-c", script), ended: make(chan struct{})}
	home := h.cluster.Home
	s.cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "USER=root", "TMPDIR=/run", "SLURM_CONF=" + home + "/slurm.conf"}
	s.cmd.Dir, s.cmd.Stdout, s.cmd.Stderr = home, &s.stdout, &s.stderr
	s.cmd.SysProcAttr, s.cmd.WaitDelay = &syscall.SysProcAttr{Setsid: true}, time.Second
	t.Cleanup(cancel)
	check(t, h.start(s.cmd, "net", "uts", "ipc", "pid", "mnt"))
	go func() {
		defer close(s.ended)
		_ = s.cmd.Wait() // the result has the status
	}()
	return s
}

// Run runs a script to its end.
func (h *Host) Run(t testing.TB, script string) Result {
	t.Helper()
	return h.Start(t, script).Wait()
}

// Do runs a script that must succeed, and returns its output.
func (h *Host) Do(t testing.TB, script string) string {
	t.Helper()
	return h.Run(t, script).Expect(0).Stdout
}

// Await returns when the script has printed a text so many times.
func (s *Script) Await(text string, times int) {
	s.t.Helper()
	for ended := false; strings.Count(s.stdout.String(), text) < times; {
		if ended {
			s.t.Fatalf("%q does not come %d times: %v", text, times, s.Wait())
		}
		select {
		case <-s.ended:
			ended = true
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// Signal signals the script's process group, as a terminal would.
func (s *Script) Signal(sig syscall.Signal) {
	s.t.Helper()
	check(s.t, syscall.Kill(-s.cmd.Process.Pid, sig))
}

// Wait returns when the script has ended.
func (s *Script) Wait() Result {
	<-s.ended
	return Result{s.cmd.ProcessState.ExitCode(), s.stdout.String(), s.stderr.String(), s}
}

// A Result is how a script has ended.
type Result struct {
	Status         int // -1 after a signal, such as the watchdog's
	Stdout, Stderr string
	script         *Script
}

func (r Result) String() string {
	return fmt.Sprintf("%s\nstatus %d\nstdout: %.4000s\nstderr: %.4000s", r.script.text, r.Status, r.Stdout, r.Stderr)
}

// Failure stands for any status above 0, for launchers that choose their own.
const Failure = -2

// Expect ends the test unless the status is as given, and each regular expression matches in stdout or stderr.
func (r Result) Expect(status int, patterns ...string) Result {
	t := r.script.t
	t.Helper()
	if r.Status != status && (status != Failure || r.Status <= 0) {
		t.Fatalf("want status %d: %v", status, r)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(r.Stdout + r.Stderr) {
			t.Fatalf("want %q: %v", pattern, r)
		}
	}
	return r
}

// ExpectLines ends the test unless the script has succeeded, and its stdout is these lines in any order.
func (r Result) ExpectLines(lines ...string) Result {
	r.script.t.Helper()
	got := strings.Split(strings.TrimSuffix(r.Expect(0).Stdout, "\n"), "\n")
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(lines))) {
		r.script.t.Fatalf("want %.4000q: %v", lines, r)
	}
	return r
}
