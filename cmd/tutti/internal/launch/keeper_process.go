package launch

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// ownProgram still works when the file has been replaced or deleted.
const ownProgram = "/proc/self/exe"

// A keeperProcess is a keeper as its parent sees it.
type keeperProcess struct {
	pid    int
	pipe   *os.File // closing it kills the ranks
	orders *gob.Encoder
	ended  chan struct{}
	err    error // of waiting for it, once it has ended
}

type keeperFiles struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	reports        *os.File
}

func startKeeper(p *plan, files keeperFiles) (*keeperProcess, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("cannot open a pipe to the job's keeper process: %w", withCure(err))
	}
	defer r.Close()
	cmd := &exec.Cmd{
		Path: ownProgram, Args: []string{keeperName},
		Stdin: files.stdin, Stdout: files.stdout, Stderr: files.stderr, ExtraFiles: []*os.File{r, files.reports},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := cmd.Start(); err != nil {
		w.Close()
		return nil, fmt.Errorf("cannot start the job's keeper process: %w", withCure(err))
	}
	k := &keeperProcess{pid: cmd.Process.Pid, pipe: w, orders: gob.NewEncoder(w), ended: make(chan struct{})}
	go func() {
		defer close(k.ended)
		defer w.Close()
		k.err = cmd.Wait()
	}()
	k.tell(p)
	return k, nil
}

// tell sends a plan or an order. That fails only when the keeper has gone, which ended reports.
func (k *keeperProcess) tell(message any) { _ = k.orders.Encode(message) }

// status returns the result for Run, once the keeper has ended.
func (k *keeperProcess) status() (int, error) {
	if k.err == nil {
		return 0, nil
	}
	exit, ok := errors.AsType[*exec.ExitError](k.err)
	if !ok {
		return statusFailed, fmt.Errorf("cannot write the job's output: %w", k.err)
	}
	how := ending(exit.Sys().(syscall.WaitStatus))
	if exit.Exited() {
		return how.status(), nil
	}
	killSession(k.pid)
	return how.status(), fmt.Errorf("the job's keeper process %v, and took the ranks with it", how)
}
