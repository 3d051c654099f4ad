// Package engine puts a communicator's parts together. Package tutti is its typed face, and mpi/engine its face in C.
package engine

import (
	"errors"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/tutti/tutti/internal/bootstrap"
	"github.com/tutti/tutti/internal/coll/board"
	"github.com/tutti/tutti/internal/coll/executor"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/node"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/internal/rules"
	"github.com/tutti/tutti/internal/transport"
	"github.com/tutti/tutti/internal/wait"
)

// Config describes one rank.
type Config struct {
	bootstrap.Identity
	Settings   *config.Config
	Goroutines bool         // all ranks are in this process
	Log        io.Writer    // for warnings and for what the settings ask to be printed
	Logger     *slog.Logger // if set, takes the place of Log
	Counting   bool         // keep statistics, even if no setting asks to print them
	Exit       func(error)  // ends a rank that is a goroutine, for Abort
	Host       *Host        // nil in a Go program
}

// A Host is the runtime, such as an MPI library, on whose threads the engine runs.
type Host struct {
	Progress func() // may be nil
	Wire     Wire   // for the world; nil if the host has no point-to-point
}

// A Wire carries a communicator's messages: it is either Tutti's transport, or a host's point-to-point.
type Wire interface {
	executor.Transport
	Forget(context uint64, cause error)
}

// A process is what a rank's communicators share.
type process struct {
	cfg   Config
	book  *rules.Book // without the file's
	stats *stats      // nil unless asked for

	node  *node.Node
	space *board.Space
	seeds *seeds
	nodes *ranks.Layout // of the job; nil while it starts
	hosts []string      // by node

	transport  transport.Transport // nil if none is on
	near       transport.Transport // its part inside the node, or nil
	network    *network            // its part between nodes, or nil
	background wait.Policy         // for requests, which must not call the host
	notices    notices
	namedWorld atomic.Bool
	fellBack   sync.Once
	failed     bool // to start

	founded atomic.Uint64 // communicators that this rank has founded
	comms   atomic.Int64  // those that are open; the rank leaves the job with the last
	holds   atomic.Int64  // on the segment: one until the rank leaves, and one for each buffer
}

// blame returns an error of the given kind that says what a rank of the job did.
func (p *process) blame(rank int, kind error, format string, args ...any) error {
	return &fault.RankError{Rank: rank, Host: p.hostOf(rank), Err: fault.New(kind, format, args...)}
}

func (p *process) hostOf(rank int) string {
	if p.nodes == nil { // the job is starting, and only neighbours have met
		return p.node.Host
	}
	return p.hosts[p.nodes.Node(rank)]
}

// commClosed leaves the job with the last communicator.
func (p *process) commClosed() (err error) {
	if p.comms.Add(-1) > 0 {
		return nil
	}
	if p.network != nil {
		err = p.closeNetwork()
	}
	p.node.Leave()
	if launcher, ok := p.cfg.Launcher.(bootstrap.Supervisor); ok && !p.failed {
		launcher.Leave()
	}
	p.space.Close()
	return errors.Join(err, p.release())
}

func (p *process) release() error {
	if p.holds.Add(-1) > 0 {
		return nil
	}
	return p.node.Segment.Close()
}
