package launch

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// watchdog bounds every wait, so that a hang is a failure with a name. It is no timing target.
const watchdog = 30 * time.Second

const launcherName = "test-launcher"

// TestMain lets the test binary be a launcher, for tests that signal or kill one.
func TestMain(m *testing.M) {
	if os.Args[0] != launcherName {
		os.Exit(m.Run())
	}
	ranks, _ := strconv.Atoi(os.Args[1])
	job := script(ranks, os.Args[2])
	job.Stdin, job.Stdout, job.Stderr = os.Stdin, os.Stdout, os.Stderr
	status, err := Run(context.Background(), job)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	syscall.Exit(status)
}

func script(ranks int, text string) Job {
	return Job{Ranks: ranks, Command: []string{"sh", "-c", text}}
}

type outcome struct {
	status         int
	stdout, stderr string
}

// run runs a job to its end in this process. Its ranks find a directory of their own in $DIR.
func run(t *testing.T, job Job) outcome {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), watchdog)
	defer cancel()
	var stdout, stderr bytes.Buffer
	if job.Stdout == nil {
		job.Stdout = &stdout
	}
	job.Stderr = &stderr
	job.Export = append(job.Export, "DIR="+t.TempDir())
	status, err := Run(ctx, job)
	if err != nil || ctx.Err() != nil {
		t.Fatalf("error %v, watchdog %v, stderr %q", err, ctx.Err(), &stderr)
	}
	return outcome{status, stdout.String(), stderr.String()}
}

func expect(t *testing.T, got, want outcome) {
	t.Helper()
	if got != want {
		t.Errorf("got %#v\nwant %#v", got, want)
	}
}

// sorted puts the lines of stdout in order, since ranks print in none.
func (o outcome) sorted() outcome {
	o.stdout = strings.Join(slices.Sorted(strings.Lines(o.stdout)), "")
	return o
}

// A launcher is one in a process of its own. Its stdout and stderr are one pipe.
type command struct {
	*exec.Cmd
	t      *testing.T
	pipe   *os.File
	output *bufio.Reader
}

func startLauncher(t *testing.T, ranks int, text string, adjust ...func(*exec.Cmd)) *command {
	t.Helper()
	r, w, err := os.Pipe()
	must(t, err)
	defer w.Close()
	must(t, r.SetReadDeadline(time.Now().Add(watchdog)))
	ctx, cancel := context.WithTimeout(context.Background(), watchdog)
	cmd := exec.CommandContext(ctx, "/proc/self/exe")
	cmd.Args = []string{launcherName, strconv.Itoa(ranks), text}
	cmd.Stdout, cmd.Stderr = w, w
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	for _, f := range adjust {
		f(cmd)
	}
	t.Cleanup(func() {
		cancel()
		_ = cmd.Wait()
		r.Close()
	})
	must(t, cmd.Start())
	return &command{cmd, t, r, bufio.NewReader(r)}
}

// await reads as much output as want is long, and requires it to be want.
func (l *command) await(want string) {
	l.t.Helper()
	got, err := l.output.Peek(len(want))
	if string(got) != want {
		l.t.Fatalf("got %q, %v; want %q", got, err, want)
	}
	_, _ = l.output.Discard(len(want))
}

// pids reads n process ids from the output.
func (l *command) pids(n int) []int {
	l.t.Helper()
	pids := make([]int, n)
	for i := range pids {
		_, err := fmt.Fscan(l.output, &pids[i])
		must(l.t, err)
	}
	l.await("\n")
	return pids
}

func (l *command) signal(sig syscall.Signal) { must(l.t, l.Process.Signal(sig)) }

func (l *command) status() int {
	_ = l.Wait()
	return l.ProcessState.ExitCode()
}

// state returns the kernel's letter for what a process is doing, or "" if it has ended.
func state(pid int) string {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, found := strings.Cut(string(status), "State:\t")
	if !found || rest[0] == 'Z' || rest[0] == 'X' {
		return ""
	}
	return rest[:1]
}

func awaitState(t *testing.T, want string, pids ...int) {
	t.Helper()
	start := time.Now()
	for _, pid := range pids {
		for state(pid) != want {
			if time.Since(start) > watchdog {
				t.Fatalf("process %d is in state %q, want %q", pid, state(pid), want)
			}
			time.Sleep(5 * time.Millisecond)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
