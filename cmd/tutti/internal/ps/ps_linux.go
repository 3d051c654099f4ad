// Package ps looks at running jobs from outside.
package ps

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti/internal/node"
	"github.com/tutti/tutti/internal/node/stall"
	"github.com/tutti/tutti/mpool"
)

// A Job is the ranks of one that have been seen.
type Job struct {
	ID      string  `json:"id"`    // the same on all its nodes
	Nodes   int     `json:"nodes"` // that have been seen
	Command string  `json:"command"`
	Size    int     `json:"size"` // with those on other nodes
	Seconds float64 `json:"seconds"`
	Ranks   []Rank  `json:"ranks"`
}

// A Rank is one process of a job.
type Rank struct {
	Rank  int    `json:"rank"`
	Host  string `json:"host"`
	PID   int    `json:"pid"`
	State string `json:"state"` // running, waiting, stopped, closed or dead
	// Waited is all the time that it has spent waiting for others, in seconds.
	Waited float64 `json:"waited"`
	// For and Waiting are what it now waits for, and how long it has.
	For     string  `json:"for,omitempty"`
	Waiting float64 `json:"waiting,omitempty"`
	Peer    *int    `json:"peer,omitempty"` // the rank that it waits for, if it is one
	// Outside says that it did not wait in Tutti at all during the look.
	Outside bool `json:"outside,omitempty"`
	// Straggler is the evidence, if there is any, that it holds the others up.
	Straggler string `json:"straggler,omitempty"`
}

// look is how long a job is watched.
const look = 100 * time.Millisecond

// Jobs returns this node's part of those whose processes this user may look at. A segment has no name, so it is found
// among their descriptors.
func Jobs() (jobs []Job) {
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*") // the pattern is well formed
	seen := map[[2]uint64]bool{}
	for _, path := range descriptors {
		var file unix.Stat_t
		if target, _ := os.Readlink(path); !isSegment(target) || unix.Stat(path, &file) != nil || seen[[2]uint64{file.Dev, file.Ino}] {
			continue
		}
		seen[[2]uint64{file.Dev, file.Ino}] = true
		if job, ok := read(path); ok {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// read skips a job that is starting, has just ended, or is of another version.
func read(path string) (job Job, ok bool) {
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return job, false
	}
	segment, err := mpool.Attach(fd)
	if err != nil {
		return job, false
	}
	defer segment.Close()
	before, err := node.Observe(segment)
	if err != nil {
		return job, false
	}
	time.Sleep(look)
	view, _ := node.Observe(segment) // the job has started, as the first look showed
	host, _ := os.Hostname()         // without one, the ranks still show
	job = Job{ID: strconv.FormatUint(view.JobID, 16), Nodes: 1, Size: view.JobSize, Seconds: time.Since(view.Started).Seconds()}
	for i, s := range view.Ranks {
		r := rankOf(s)
		r.Host, r.Outside = host, s.Now == 0 && s.Total == before.Ranks[i].Total
		job.Command, job.Ranks = cmp.Or(job.Command, proc(s.PID, "comm")), append(job.Ranks, r)
	}
	return job, true
}

func rankOf(s node.Status) Rank {
	r := Rank{Rank: s.Rank, PID: s.PID, State: "running", Waited: s.Total.Seconds(), Waiting: s.Now.Seconds()}
	if s.Now > 0 {
		doing := stall.Of(s.Doing)
		if r.State, r.For = "waiting", doing.String(); doing.Peer >= 0 {
			r.Peer = &doing.Peer
		}
	}
	_, state, _ := strings.Cut(proc(s.PID, "status"), "State:\t")
	switch {
	case s.Left:
		r.State = "closed"
	case !s.Alive:
		r.State = "dead"
	case strings.HasPrefix(strings.ToUpper(state), "T"):
		r.State = "stopped"
	}
	return r
}

// proc returns "" for a process that has ended.
func proc(pid int, file string) string {
	text, _ := os.ReadFile(filepath.Join("/proc", strconv.Itoa(pid), file))
	return strings.TrimSpace(string(text))
}

// isSegment reports whether the target of a link in /proc/PID/fd may be a segment: a memfd, or a file without a name.
func isSegment(target string) bool {
	name, unlinked := strings.CutSuffix(filepath.Base(target), " (deleted)")
	return unlinked && (name == "memfd:tutti" || strings.HasPrefix(name, "tutti") || strings.HasPrefix(name, "#"))
}
