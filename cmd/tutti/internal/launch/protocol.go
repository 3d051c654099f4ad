package launch

import (
	"encoding/gob"
	"iter"
	"syscall"

	"github.com/tutti/tutti/cmd/tutti/internal/launch/mux"
)

// An agent starts with a greeting, which marks the end of what a login shell has printed. The version rises when
// anything in this file, or a plan, changes.
const (
	greeting = "\x00tutti job-agent "
	version  = "3\n"
)

// The streams between the launcher and an agent.
const (
	controlStream mux.ID = iota // a plan and then orders one way, reports the other
	stdinStream
	stdoutStream
	stderrStream
	firstTunnel
)

// An order goes from the launcher to a keeper, or to an agent, which passes on what is not for itself.
// One field is set.
type order struct {
	Signal syscall.Signal
	Wind   bool // the job has failed, and is to be wound up; it comes at most once

	Start  bool   // all hosts are ready
	Tunnel mux.ID // connect this stream to rank 0
}

// A report goes the other way. One field is set.
type report struct {
	Failure  *failure
	Finished bool // a rank has exited with status 0

	Ready  bool   // the plan is settled
	Tunnel mux.ID // a rank wants this stream connected to rank 0
	Ended  bool   // no process is left
}

// decodeAll yields messages until there are no more.
func decodeAll[T any](d *gob.Decoder) iter.Seq[T] {
	return func(yield func(T) bool) {
		for {
			var message T // a fresh one, since gob leaves out what is zero
			if d.Decode(&message) != nil || !yield(message) {
				return
			}
		}
	}
}
