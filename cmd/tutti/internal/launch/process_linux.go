package launch

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// An ending is how a process ended. It prints as the rest of a sentence about the process.
type ending syscall.WaitStatus

// status is what a shell would give for it.
func (e ending) status() int {
	w := syscall.WaitStatus(e)
	if w.Signaled() {
		return statusSignalled + int(w.Signal())
	}
	return w.ExitStatus()
}

func (e ending) String() string {
	w := syscall.WaitStatus(e)
	if !w.Signaled() {
		return fmt.Sprintf("exited with status %d", w.ExitStatus())
	}
	if name := unix.SignalName(w.Signal()); name != "" {
		return "was killed by " + name
	}
	return fmt.Sprintf("was killed by signal %d", w.Signal())
}

type process struct {
	pid, parent, session int
	zombie               bool
}

// processes reads the whole process table, since not every kernel lists a process's children. A job whose ranks all
// end by themselves and leave nothing behind never pays for it.
func processes() []process {
	entries, _ := os.ReadDir("/proc")
	var table []process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// pid (name) state parent group session ...; the name may hold anything, brackets too.
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		if len(fields) < 4 {
			continue // it has just gone
		}
		p := process{pid: pid, zombie: string(fields[0]) == "Z"}
		p.parent, _ = strconv.Atoi(string(fields[1]))
		p.session, _ = strconv.Atoi(string(fields[3]))
		table = append(table, p)
	}
	return table
}

// descendants lists the processes below this one, parents first.
func descendants() []int {
	children := map[int][]int{}
	for _, p := range processes() {
		children[p.parent] = append(children[p.parent], p.pid)
	}
	family := []int{os.Getpid()}
	for i := 0; i < len(family); i++ {
		family = append(family, children[family[i]]...)
	}
	return family[1:]
}

func signalDescendants(signals ...syscall.Signal) {
	for _, pid := range descendants() {
		for _, sig := range signals {
			_ = unix.Kill(pid, sig)
		}
	}
}

// killSession kills the members of a session until none is left that can be killed.
func killSession(session int) {
	for start := time.Now(); time.Since(start) < killPatience; time.Sleep(killInterval) {
		found := false
		for _, p := range processes() {
			if p.session == session && unix.Kill(p.pid, unix.SIGKILL) == nil && !p.zombie {
				found = true
			}
		}
		if !found {
			return
		}
	}
}
