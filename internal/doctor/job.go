package doctor

import (
	"context"
	"encoding/json"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/tutti/tutti/internal/bootstrap"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/dial"
	"github.com/tutti/tutti/internal/mpool"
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
type keptOpen struct{ bootstrap.Launcher }

func (keptOpen) Close(context.Context) {}

// A prober is the network side of a node's lowest rank.
type prober struct {
	host     *dial.Host
	me       dial.Identity
	listener *dial.Listener
}

// together meets as a job does, but has the nodes talk through the launcher alone: their networks are in doubt.
func (e *exam) together(ctx context.Context) (*Report, error) {
	launcher, meeting := e.id.Launcher, e.id.Meeting(e.settings)
	ctx, cancel := context.WithTimeout(ctx, meeting.Timeout+config.UsualStart)
	defer cancel()
	defer launcher.Close(ctx)

	var p prober
	var place bootstrap.Place
	meeting.Launcher = keptOpen{launcher}
	meeting.Layout = func(int) mpool.Config {
		return mpool.Config{Backings: []mpool.Backing{mpool.Memfd, mpool.POSIX, mpool.File}}
	}
	meeting.Enter = func(entered bootstrap.Place) ([]byte, error) {
		place, e.node.Ranks = entered, len(entered.Ranks)
		return e.listen(ctx, &p, place), nil
	}
	modex, err := bootstrap.Meet(ctx, meeting)
	if p.listener != nil {
		defer p.listener.Close()
	}
	if err != nil {
		return nil, err
	}
	defer place.Segment.Close()

	var own []byte
	records, failure := modex.Records()
	if modex != nil && failure == nil {
		e.check(ctx)
		e.node.Paths = p.probe(ctx, records)
		own, failure = json.Marshal(e.node)
	}
	if err := launcher.Fence(ctx, own, failure); err != nil {
		return nil, err
	}
	return conclude(ctx, e.id, records)
}

// conclude has rank 0 collect the nodes' reports. No rank leaves before that, since Open MPI 5 never answers a request
// for the record of one that has left.
func conclude(ctx context.Context, id bootstrap.Identity, records []bootstrap.Record) (report *Report, failure error) {
	if id.Rank == 0 {
		report, failure = collect(ctx, id.Launcher, records)
	}
	if err := id.Launcher.Fence(ctx, nil, failure); err != nil {
		return nil, err
	}
	if supervisor, ok := id.Launcher.(bootstrap.Supervisor); ok {
		supervisor.Leave()
	}
	return report, nil
}

// listen returns the node's endpoint. If it has none, the other nodes' paths show that.
func (e *exam) listen(ctx context.Context, p *prober, place bootstrap.Place) (endpoint []byte) {
	if e.id.Rank != place.Ranks[0] || len(place.Ranks) == e.id.Size {
		return nil
	}
	site, err := e.survey(ctx)
	if err != nil {
		return nil // the check of the networks meets the same error
	}
	p.host, p.me = site.IP, dial.Identity{Secret: place.Secret, ID: e.id.Rank}
	if p.listener, err = p.host.Listen(p.me); err != nil {
		e.topic = "networks"
		e.say(Problem, "%v", err)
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
	own := slices.IndexFunc(records, func(r bootstrap.Record) bool { return r.Ranks.At(0) == p.me.ID })
	paths := make([]Path, min(len(records)-1, mostPaths))
	var probes sync.WaitGroup
	for i := range paths {
		record := records[(own+1+i)%len(records)]
		at, _ := dial.DecodeEndpoint(record.Host, record.Endpoint) // without one there are no ways
		paths[i] = Path{Ways: make([]Way, len(at.Addresses))}
		for j, address := range at.Addresses {
			probes.Go(func() {
				through, err := p.host.Try(ctx, p.me, record.Ranks.At(0), netip.AddrPortFrom(address, uint16(at.Port)))
				if paths[i].Ways[j] = (Way{Address: address.String(), Interface: through}); err != nil {
					paths[i].Ways[j].Error = err.Error()
				}
			})
		}
	}
	probes.Wait()
	return paths
}

func collect(ctx context.Context, launcher bootstrap.Launcher, records []bootstrap.Record) (*Report, error) {
	report := &Report{make([]Node, len(records))}
	for i, record := range records {
		text, err := launcher.Get(ctx, record.Ranks.At(0))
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
