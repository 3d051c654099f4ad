package launch

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti/cmd/tutti/internal/launch/mux"
)

// exitPatience is how long ssh may take to exit once its connection has ended.
const exitPatience = 2 * time.Second

// A remote is a host's agent as the launcher sees it.
type remote struct {
	plan  *plan
	route route

	cmd           *exec.Cmd
	stdin, stdout *os.File
	stderr        tail
	exited        chan struct{}

	link    *mux.Link
	orders  *gob.Encoder
	reports *gob.Decoder
}

// logIn starts the agent, and returns when it is ready to start ranks. After a failure no process is left.
func (r *remote) logIn(ctx context.Context, self string) *failure {
	if err := r.start(); err != nil {
		return r.refusal(statusFailed, "%v; %s", withCure(err), r.route.cure)
	}
	if !r.route.queues {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, r.plan.HostTimeout)
		defer cancel()
	}
	stop := context.AfterFunc(ctx, func() { r.stdout.Close() })
	answer, err := r.greet()
	if late := !stop(); late {
		r.hangUp(0)
		return r.refusal(statusFailed, "no answer within %v%s; %s, or raise --host-timeout", r.plan.HostTimeout, r.stderr.quoted(), r.route.cure)
	}
	if answer.Ready {
		return nil
	}

	r.hangUp(exitPatience)
	switch status := r.ending().status(); {
	case answer.Failure != nil:
		return answer.Failure
	case errors.Is(err, errOtherVersion):
		return r.refusal(statusFailed, "%s is another version of Tutti there; install the same on every host", self)
	case errors.Is(err, mux.ErrGarbled):
		return r.refusal(statusFailed, "%v; %s", err, garbledCure)
	case status != 0 && strings.Contains(r.stderr.quoted(), self):
		return r.refusal(status, "%s cannot be run there%s; install it at that path on every host", self, r.stderr.quoted())
	}
	return r.refusal(statusFailed, "%s %v%s; %s", r.route.name, r.ending(), r.stderr.quoted(), r.route.cure)
}

func (r *remote) refusal(status int, format string, args ...any) *failure {
	return &failure{Status: status, Why: "cannot start on " + r.plan.Host + ": " + fmt.Sprintf(format, args...)}
}

// start gives the command a session of its own: Ctrl-C must not end the connection that is to carry it.
func (r *remote) start() error {
	stdin, ownStdin, errIn := os.Pipe()
	ownStdout, stdout, errOut := os.Pipe()
	defer closeAll(stdin, stdout)
	r.stdin, r.stdout, r.exited = ownStdin, ownStdout, make(chan struct{})
	r.cmd = exec.Command(r.route.command[0], r.route.command[1:]...)
	r.cmd.Stdin, r.cmd.Stdout, r.cmd.Stderr = stdin, stdout, &r.stderr
	r.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	r.cmd.WaitDelay = 100 * time.Millisecond // a shared connection's master may keep stderr open
	err := errors.Join(errIn, errOut)
	if err == nil {
		err = r.cmd.Start()
	}
	if err != nil {
		closeAll(r.stdin, r.stdout)
		return err
	}
	go func() {
		defer close(r.exited)
		_ = r.cmd.Wait() // ending tells
	}()
	return nil
}

var errOtherVersion = errors.New("the agent is of another version")

const garbledCure = "keep the shell's start-up files from leaving a process that prints"

// greet sends the plan, which holds the job key, only once an agent is known to be reading.
func (r *remote) greet() (answer report, err error) {
	reader := bufio.NewReader(r.stdout)
	for last := ""; last != greeting; {
		b, err := reader.ReadByte()
		if err != nil {
			return answer, err
		}
		last = last[max(0, len(last)+1-len(greeting)):] + string([]byte{b})
	}
	if line, _ := reader.ReadSlice('\n'); string(line) != version {
		return answer, errOtherVersion
	}
	r.link = mux.New(reader, r.stdin)
	r.link.SetPatience(r.plan.HostTimeout)
	control := r.link.Stream(controlStream)
	r.orders, r.reports = gob.NewEncoder(control), gob.NewDecoder(control)
	r.tell(r.plan)
	err = r.reports.Decode(&answer)
	return answer, err
}

// tell sends a plan or an order. That fails only when the link has, which also ends the reports.
func (r *remote) tell(message any) { _ = r.orders.Encode(message) }

// loss hangs up on a host whose reports have ended too soon, and says what has become of it.
func (r *remote) loss() failure {
	f := failure{Status: statusFailed, Fatal: !r.plan.KeepGoing}
	switch err := r.link.Err(); {
	case errors.Is(err, mux.ErrSilent):
		r.hangUp(0)
		f.Why = fmt.Sprintf("%v; check the host and its network, or raise --host-timeout", err)
	case errors.Is(err, mux.ErrEnded):
		r.hangUp(exitPatience)
		f.Why = fmt.Sprintf("%s %v%s", r.route.name, r.ending(), r.stderr.quoted())
	default:
		r.hangUp(exitPatience)
		f.Why = fmt.Sprintf("%v; %s", mux.ErrGarbled, garbledCure)
	}
	f.Why = fmt.Sprintf("lost %s and its ranks: %s", r.plan.Host, f.Why)
	return f
}

// hangUp makes the agent kill its ranks and exit, and kills the command if it does not follow. It may be called again.
func (r *remote) hangUp(patience time.Duration) {
	if r.link != nil {
		r.link.Close()
	}
	r.stdin.Close()
	defer r.stdout.Close()
	select {
	case <-r.exited:
		return
	default:
	}
	select {
	case <-r.exited:
	case <-time.After(patience):
		_ = unix.Kill(-r.cmd.Process.Pid, unix.SIGKILL)
		<-r.exited
	}
}

// ending may be called after hangUp.
func (r *remote) ending() ending { return ending(r.cmd.ProcessState.Sys().(syscall.WaitStatus)) }

// A tail keeps the end of what a command prints: banners come first, and the reason for a failure last.
type tail struct{ text []byte }

func (t *tail) Write(p []byte) (int, error) {
	const kept = 2 << 10
	t.text = append(t.text, p...)
	t.text = slices.Delete(t.text, 0, max(0, len(t.text)-kept))
	return len(p), nil
}

// quoted returns the last lines in brackets, after a space; or nothing.
func (t *tail) quoted() string {
	const shown = 3
	lines := strings.FieldsFunc(string(t.text), func(r rune) bool { return r == '\n' || r == '\r' })
	if len(lines) == 0 {
		return ""
	}
	return " (" + strings.Join(lines[max(0, len(lines)-shown):], " / ") + ")"
}
