// Package doctor says what a machine or a job can use, and what to do about the rest.
package doctor

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/launcher"
)

// A Report is about every node of a job, or about this machine if no launcher started the process.
type Report struct {
	Nodes []Node `json:"nodes"`
}

// A Node is what its lowest rank has found.
type Node struct {
	Host     string    `json:"host"`
	Ranks    int       `json:"ranks"`
	Findings []Finding `json:"findings"`
	Paths    []Path    `json:"paths,omitempty"`
}

// A Finding is one fact.
type Finding struct {
	Topic string `json:"topic"`
	State State  `json:"state"`
	Text  string `json:"text"` // unless the state is OK, it says what to do
}

// A State says how much a finding matters.
type State string

// The states.
const (
	OK      State = "ok"
	Note    State = "note"    // jobs run, but without something
	Problem State = "problem" // jobs fail
)

// Healthy reports whether a job would run.
func (r *Report) Healthy() bool {
	return !slices.ContainsFunc(r.Nodes, func(n Node) bool {
		return slices.ContainsFunc(n.Findings, func(f Finding) bool { return f.State == Problem }) ||
			slices.ContainsFunc(n.Paths, Path.broken)
	})
}

// Config holds what only the command knows.
type Config struct {
	FindPreload func() (path string, err error)
}

// A checker runs one rank's checks, and holds what they find.
type checker struct {
	Config
	settings *config.Config
	id       launcher.Identity
	node     Node
	topic    string
}

// checks are in the order of the report. Each adds its findings.
var checks = []struct {
	topic string
	check func(*checker, context.Context)
}{
	{"launcher", (*checker).launcher},
	{"settings", (*checker).givenSettings},
	{"cpus", (*checker).cpus},
	{"shared memory", (*checker).sharedMemory},
	{"single copy", (*checker).singleCopy},
	{"networks", (*checker).networks},
	{"rdma", (*checker).rdmaPorts},
	{"transports", (*checker).transports},
	{"mpi", (*checker).mpi},
}

// Examine is collective if a launcher started the process. It returns nil on a rank that has nothing to report:
// any but rank 0, unless the ranks cannot meet.
func Examine(ctx context.Context, cfg Config) *Report {
	c := &checker{Config: cfg, node: Node{Ranks: 1}}
	var unreadable, unjoined error
	if c.settings, unreadable = config.Load(os.Environ(), nil); unreadable != nil {
		c.settings, _ = config.Load(nil, nil) // the defaults always load
		c.node.Findings = append(c.node.Findings, Finding{"settings", Problem, unreadable.Error()})
	} else {
		c.id, unjoined = launcher.Identify(ctx, &c.settings.Settings)
	}
	if c.node.Host = c.id.Host(c.settings); c.settings.Node != "" && c.settings.Node != c.node.Host {
		c.node.Host += "/" + c.settings.Node
	}

	if unjoined == nil && c.id.Size > 1 {
		report, err := c.together(ctx)
		if unjoined = err; err == nil {
			return report
		}
	}
	if unjoined != nil {
		c.node.Findings = []Finding{{"launcher", Problem, unjoined.Error()}}
	}
	c.check(ctx)
	return &Report{[]Node{c.node}}
}

func (c *checker) check(ctx context.Context) {
	for _, row := range checks {
		c.topic = row.topic
		row.check(c, ctx)
	}
}

func (c *checker) say(state State, format string, args ...any) {
	c.node.Findings = append(c.node.Findings, Finding{c.topic, state, fmt.Sprintf(format, args...)})
}
