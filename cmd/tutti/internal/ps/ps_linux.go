// Package ps looks at this node's jobs from outside.
package ps

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti/internal/node"
	"github.com/tutti/tutti/internal/node/stall"
	"github.com/tutti/tutti/mpool"
)

// A Job is the ranks of one that share a segment.
type Job struct {
	Command string  `json:"command"`
	Size    int     `json:"size"` // with those on other nodes
	Seconds float64 `json:"seconds"`
	Ranks   []Rank  `json:"ranks"`
}

// A Rank is one process of a job.
type Rank struct {
	Rank  int    `json:"rank"`
	PID   int    `json:"pid"`
	State string `json:"state"` // running, waiting, stopped, closed or dead
	// Waited is all the time that it has spent waiting for others, in seconds.
	Waited float64 `json:"waited"`
	// For and Waiting are what it now waits for, and how long it has.
	For     string  `json:"for,omitempty"`
	Waiting float64 `json:"waiting,omitempty"`
}

// Jobs returns those whose processes this user may look at, the oldest first. A segment has no name, so it is found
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
	slices.SortFunc(jobs, func(a, b Job) int { return cmp.Compare(b.Seconds, a.Seconds) })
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
	view, err := node.Observe(segment)
	if err != nil {
		return job, false
	}
	job = Job{Size: view.JobSize, Seconds: time.Since(view.Started).Seconds()}
	for _, s := range view.Ranks {
		job.Command, job.Ranks = cmp.Or(job.Command, proc(s.PID, "comm")), append(job.Ranks, rankOf(s))
	}
	return job, true
}

func rankOf(s node.Status) Rank {
	r := Rank{Rank: s.Rank, PID: s.PID, State: "running", Waited: s.Total.Seconds(), Waiting: s.Now.Seconds()}
	if s.Now > 0 {
		r.State, r.For = "waiting", stall.Of(s.Doing).String()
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
