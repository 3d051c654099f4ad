package launcher

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/launcher/slurm"
)

// Launchers nest, and a process inherits the variables of all of them. The one that counts is the last to have set
// its own, unless a process between it and this one has taken the rank already.

// innermost returns the launcher of this process, or nil. InStep says that it is, or is part of, a step of Slurm.
func innermost(s *config.Settings) (found *starter, inStep bool) {
	if s.Rank != number("TUTTI_RANK") || s.Size != max(0, number("TUTTI_SIZE")) {
		return &own, false // the program has said so
	}
	left := slices.DeleteFunc(slices.Clone(starters), func(st *starter) bool { return !st.seen() || st.taken() })
	for pid := os.Getppid(); len(left) > 1; pid = slurm.Parent(pid) {
		getenv := environmentOf(pid)
		if since := slices.DeleteFunc(slices.Clone(left), func(st *starter) bool { return st.mark(getenv) == st.mark(os.Getenv) }); len(since) > 0 {
			left = since
			break
		}
	}
	// A daemon hides the order in which two launchers came. But those before `tutti run` count as taken.
	if strings.HasPrefix(os.Getenv(joinedVariable), byTuttiRun) && slices.ContainsFunc(left, (*starter).startsProcesses) {
		left = slices.DeleteFunc(left, func(st *starter) bool { return st == &own })
	}
	if len(left) == 0 {
		return nil, false
	}
	return left[0], slices.Contains(left, &slurmStep)
}

func (st *starter) startsProcesses() bool {
	return st == &pmixServer || st == &pmiServer || st == &slurmStep
}

// mark stands for the place that the launcher has given.
func (st *starter) mark(getenv func(string) string) string {
	hash := sha256.New()
	for _, name := range st.variables {
		fmt.Fprintf(hash, "%s=%q", name, getenv(name))
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}

// joinedVariable holds the id of the process that has joined a job, and then the marks of all launchers that it saw.
const joinedVariable = "TUTTI_JOINED"

// byTuttiRun stands in place of the id.
const byTuttiRun = "run"

// Supersede returns the entry that a launcher adds to its ranks' environment, so that they ignore the places that
// outer launchers have given in it.
func Supersede(environ []string) string {
	marks, getenv := []string{byTuttiRun}, lookUpIn(strings.Join(environ, "\x00"))
	for _, st := range starters {
		if st != &own {
			marks = append(marks, st.mark(getenv))
		}
	}
	return joinedVariable + "=" + strings.Join(marks, ",")
}

func markJoined() error {
	marks := []string{strconv.Itoa(os.Getpid())}
	for _, st := range starters {
		if st.seen() {
			marks = append(marks, st.mark(os.Getenv))
		}
	}
	return os.Setenv(joinedVariable, strings.Join(marks, ","))
}

func (st *starter) taken() bool {
	marks := strings.Split(os.Getenv(joinedVariable), ",")
	return marks[0] != strconv.Itoa(os.Getpid()) && slices.Contains(marks, st.mark(os.Getenv))
}

// environmentOf returns the variables with which a process started. One that cannot be read, as root's, has none.
func environmentOf(pid int) func(string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	return lookUpIn(string(text))
}

// lookUpIn takes entries with zeros between.
func lookUpIn(entries string) func(string) string {
	return func(name string) string {
		_, rest, _ := strings.Cut("\x00"+entries, "\x00"+name+"=")
		value, _, _ := strings.Cut(rest, "\x00")
		return value
	}
}
