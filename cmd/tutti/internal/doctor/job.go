package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/tutti/tutti/bootstrap"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/launcher"
	"github.com/tutti/tutti/internal/network/dial"
	"github.com/tutti/tutti/internal/ranks"
)

// A Path is the ways from one node to another, in the order in which a job tries them.
type Path struct {
	To   string `json:"to"`
	Ways []Way  `json:"ways"`
}

// A Way is one address of the other node.
type Way struct {
	Address   string `json:"address"`
	Interface string `json:"interface,omitempty"` // through which it was reached
	Error     string `json:"error,omitempty"`
}

func (p Path) broken() bool {
	return !slices.ContainsFunc(p.Ways, func(w Way) bool { return w.Error == "" })
}

const (
	// A node tries so many of those that follow it, which keeps a large cluster's report linear.
	mostPaths = 32
	probeTime = 3 * time.Second
)

// keptOpen is a launcher that outlasts the meeting.
type keptOpen struct{ launcher.Launcher }

func (keptOpen) Close(context.Context) {}

// A prober is the network side of a node's lowest rank.
type prober struct {
	host     *dial.Host
	me       dial.Identity
	listener *dial.Listener
}

// together meets as a job does, but has the nodes talk through the launcher alone: their networks are in doubt.
func (c *checker) together(ctx context.Context) (*Report, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(c.settings.StartTimeout, c.id.Patience, config.UsualStart)+config.UsualStart)
	defer cancel()
	defer c.id.Launcher.Close(ctx)

	var p prober
	job, err := bootstrap.Join(ctx, bootstrap.Config{
		Launcher: &launcher.Launched{Launcher: keptOpen{c.id.Launcher}, ID: c.id, Settings: c.settings},
		Terms:    c.settings.Agreed, Backings: []string{"memfd", "posix", "file"},
		Enter: func(job *bootstrap.Job) ([]byte, error) {
			c.node.Ranks = len(job.Neighbours)
			return c.listen(ctx, &p, job), nil
		},
	})
	if p.listener != nil {
		defer p.listener.Close()
	}
	if err != nil {
		return nil, err
	}
	defer job.Close()

	var own []byte
	records, failure := job.Modex.Records()
	if job.Modex != nil && failure == nil {
		c.check(ctx)
		c.node.Paths = p.probe(ctx, records)
		own, failure = json.Marshal(c.node)
	}
	if err := c.id.Launcher.Fence(ctx, own, failure); err != nil {
		return nil, err
	}
	return conclude(ctx, c.id, records)
}

// conclude has rank 0 collect the nodes' reports. No rank leaves before that, since Open MPI 5 never answers a request
// for the record of one that has left.
func conclude(ctx context.Context, id launcher.Identity, records []bootstrap.Record) (report *Report, failure error) {
	if id.Rank == 0 {
		report, failure = collect(ctx, id.Launcher, records)
	}
	if err := id.Launcher.Fence(ctx, nil, failure); err != nil {
		return nil, err
	}
	if supervisor, ok := id.Launcher.(launcher.Supervisor); ok {
		supervisor.Leave()
	}
	return report, nil
}

// listen returns the node's endpoint. If it has none, the other nodes' paths show that.
func (c *checker) listen(ctx context.Context, p *prober, job *bootstrap.Job) (endpoint []byte) {
	if job.NodeRank != 0 || len(job.Neighbours) == c.id.Size {
		return nil
	}
	site, err := c.survey(ctx)
	if err != nil {
		return nil // the check of the networks meets the same error
	}
	p.host, p.me = site.IP, dial.Identity{Secret: job.Secret, ID: c.id.Rank}
	if p.listener, err = p.host.Listen(p.me); err != nil {
		c.topic = "networks"
		c.say(Problem, "%v", err)
		return nil
	}
	go func() {
		for conn, err := p.listener.Accept(); err == nil; conn, err = p.listener.Accept() {
			conn.Close()
		}
	}()
	return dial.Endpoint{Addresses: p.host.Addresses, Port: p.listener.Port()}.Encode()
}

func (p *prober) probe(ctx context.Context, records []bootstrap.Record) []Path {
	if p.host == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	own := slices.IndexFunc(records, func(r bootstrap.Record) bool { return leaderOf(r) == p.me.ID })
	paths := make([]Path, min(len(records)-1, mostPaths))
	var probes sync.WaitGroup
	for i := range paths {
		record := records[(own+1+i)%len(records)]
		at, _ := dial.DecodeEndpoint(record.Host, record.Endpoint) // without one there are no ways
		paths[i] = Path{Ways: make([]Way, len(at.Addresses))}
		for j, address := range at.Addresses {
			probes.Go(func() {
				through, err := p.host.Try(ctx, p.me, leaderOf(record), netip.AddrPortFrom(address, uint16(at.Port)))
				if paths[i].Ways[j] = (Way{Address: address.String(), Interface: through}); err != nil {
					paths[i].Ways[j].Error = err.Error()
				}
			})
		}
	}
	probes.Wait()
	return paths
}

func collect(ctx context.Context, launcher launcher.Launcher, records []bootstrap.Record) (*Report, error) {
	report := &Report{make([]Node, len(records))}
	for i, record := range records {
		text, err := launcher.Get(ctx, leaderOf(record))
		if err == nil {
			err = json.Unmarshal(text, &report.Nodes[i])
		}
		if err != nil {
			return nil, err
		}
	}
	// Pretend nodes share a host's name, and only their own reports tell them apart.
	for i, n := range report.Nodes {
		for j := range n.Paths {
			n.Paths[j].To = report.Nodes[(i+1+j)%len(records)].Host
		}
	}
	return report, nil
}

func leaderOf(r bootstrap.Record) int { return ranks.Collect(r.Ranks).At(0) }
