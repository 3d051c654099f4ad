// Package bootstrap brings the processes of a job together. It tells each its rank, gives those of a node one segment
// of shared memory, and tells the nodes of each other.
//
// It is for those who build a runtime of their own. Package tutti calls it from Init.
package bootstrap

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/launcher"
	"github.com/tutti/tutti/mpool"
)

// A Launcher is how the ranks of a job reach each other before they have anything better.
type Launcher interface {
	// Fence publishes this rank's record, if it has one, and returns when all ranks have called it.
	// If any rank passes a failure, all get an error.
	Fence(ctx context.Context, record []byte, failure error) error
	// Get returns the record that a rank published at the last Fence. It may wait for ever if that rank has left.
	Get(ctx context.Context, rank int) ([]byte, error)
	// Close waits, while ctx lasts, for ranks that still need this one to answer them.
	Close(ctx context.Context)
}

// A Config describes one rank's part in starting a job. The zero value joins the job of whichever launcher has started
// the process, with an empty segment.
type Config struct {
	// Launcher is your own, and must be private to the job: rank 0 sends the job's key through it. Without one, Join
	// finds `tutti run`, srun, mpirun or plain variables, as tutti.Init does.
	Launcher   Launcher
	Rank, Size int // only with a Launcher

	// Without a Launcher, the TUTTI_ settings stand in for any of these four that is zero.
	Node     string        // ranks that differ in it are on different nodes, even on one machine
	Host     string        // the machine's name, for the node's record; by default the system's
	Timeout  time.Duration // by default a minute
	Backings []string      // as in [mpool.Config]

	Pools      func(ranks int) []mpool.PoolConfig // of the segment, for a node of so many ranks
	Terms      map[string]string                  // Join fails unless all ranks give the same
	Goroutines bool                               // all the ranks are in this process

	// Enter, if set, runs once in each rank, when the job has all but its Modex. No rank's Join returns before it has run
	// in all. What it returns on a node's leader is the Endpoint of the node's record.
	Enter func(*Job) (endpoint []byte, err error)
	// Undo, if set, runs when Join fails with a segment, before that is unmapped. It ends whatever Enter has left using it.
	Undo func() error
}

// A Job is one rank's view of the job that it has joined.
type Job struct {
	Rank, Size int
	Neighbours []int // the ranks on this one's node, in rising order; the first is its leader
	NodeRank   int   // this rank's index in Neighbours
	Segment    *mpool.Segment
	Secret     []byte // that the ranks of this run share, for proving themselves to each other
	Modex      Modex  // nil unless this rank is its node's leader

	leave func()
}

// Join starts a job, and waits for its other ranks. Under PMI and PMIx a process may call it once, and must
// exit if it fails, so that the launcher ends the others.
func Join(ctx context.Context, cfg Config) (*Job, error) {
	m := &meeting{Config: cfg}
	own := cfg.Launcher == nil
	if own && (cfg.Rank != 0 || cfg.Size != 0) {
		return nil, fault.Argument("Rank and Size need a Launcher; without one, set TUTTI_RANK and TUTTI_SIZE, or use `tutti run`")
	}
	if own {
		settings, err := config.Load(os.Environ(), nil)
		if err != nil {
			return nil, err
		}
		id, err := launcher.Identify(ctx, &settings.Settings)
		if err != nil {
			return nil, err
		}
		m.Launcher = &launcher.Launched{Launcher: id.Launcher, ID: id, Settings: settings}
	}
	if l, known := m.Launcher.(*launcher.Launched); known {
		m.follow(l)
	}
	if m.Rank < 0 || m.Rank >= m.Size {
		return nil, fault.Argument("Rank is %d and Size is %d; with a Launcher, set both, and Rank from 0 to Size-1", m.Rank, m.Size)
	}
	job, err := m.run(ctx)
	if supervisor, ok := m.Launcher.(launcher.Supervisor); ok && own && err == nil {
		job.leave = supervisor.Leave
	}
	return job, err
}

// follow fills in what one of Tutti's own launchers and the settings say.
func (m *meeting) follow(l *launcher.Launched) {
	s := l.Settings
	m.Launcher, m.Rank, m.Size, m.key = l.Launcher, l.ID.Rank, l.ID.Size, l.ID.Key
	m.Node, m.Host = cmp.Or(m.Node, s.Node, l.ID.Node), cmp.Or(m.Host, l.ID.Host(s))
	if m.Timeout = cmp.Or(m.Timeout, s.StartTimeout, l.ID.Patience); m.Backings == nil {
		m.Backings = s.Backings
	}
	m.stalled, m.stallAfter = l.Stalled, s.StallWarning
}

// Close unmaps the segment, and tells the launcher that this rank has finished. Call it last.
func (j *Job) Close() error {
	if j.leave != nil {
		j.leave()
		j.leave = nil
	}
	return j.Segment.Close()
}
