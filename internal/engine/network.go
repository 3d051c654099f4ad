package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/bootstrap"
	"github.com/tutti/tutti/internal/dial"
	"github.com/tutti/tutti/internal/fabrics"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/internal/rdma"
	"github.com/tutti/tutti/internal/transport"
	"github.com/tutti/tutti/internal/transport/tcp"
)

// A network is this rank's transport between nodes, and its knowledge of where the others listen.
type network struct {
	transport.Network // TCP, or else a fabric, for which TCP introduces the ranks
	tcp               *tcp.Transport
	stirred           chan struct{} // by TCP's goroutines
	description       string        // on rank 0

	site      *rdma.Site
	secret    []byte
	addresses []dial.Addresses // by node
	ports     []uint16         // by rank
}

func (n *network) onFabric() bool { return n.Network != transport.Network(n.tcp) }

// uses reports whether a transport is on. A host's leaves nothing for the others to do.
func (p *process) uses(name string) bool {
	named := p.cfg.Settings.Transports
	if host := p.cfg.Host; host != nil && host.Wire != nil && slices.Contains(named, "host") {
		return name == "host"
	}
	return name != "host" && slices.Contains(named, name)
}

// wireOr returns the wire for a communicator, given the host's for it. It returns nil if no transport is on.
func (p *process) wireOr(hosts Wire) Wire {
	switch {
	case p.uses("host"):
		return hosts
	case p.transport == nil:
		return nil
	}
	return p.transport
}

// openNetwork starts to listen, if any message may need that, and returns the endpoint for the node's record.
func (p *process) openNetwork(ctx context.Context, place bootstrap.Place) (endpoint []byte, err error) {
	settings, oneNode := p.cfg.Settings, len(place.Ranks) == p.cfg.Size
	named := p.uses("tcp") || slices.ContainsFunc(fabrics.All, func(f transport.Fabric) bool { return p.uses(f.Name) })
	switch {
	case p.uses("host"), oneNode && (p.uses("shm") || !named):
		return nil, nil
	case !named:
		return nil, fault.Argument("the job has several nodes, but TUTTI_TRANSPORT=%s has no transport between nodes; add tcp",
			strings.Join(settings.Transports, ","))
	}

	n := &network{stirred: make(chan struct{}, 1), secret: place.Secret}
	n.site, err = rdma.Survey(ctx, os.DirFS("/sys"), p.cfg.Networks(settings, oneNode || p.cfg.OneMachine), rdma.PKey(settings.PKey))
	if err != nil {
		return nil, err
	}
	n.tcp, err = tcp.Open(tcp.Config{
		Rank: p.cfg.Rank, Size: p.cfg.Size, Secret: n.secret, Host: n.site.IP, Locate: p.locate, Silence: settings.LinkTimeout,
		Heard: p.notices.hear,
		Wake: func() {
			signal(n.stirred)
			p.node.Mail(p.node.Rank).Ring()
		},
	})
	if err != nil {
		return nil, err
	}
	p.network = n
	p.carryOver(n.tcp)
	return dial.Endpoint{Addresses: n.site.IP.Addresses, Port: n.tcp.Port()}.Encode(), nil
}

// carryOver makes a network the one that carries messages, beside shared memory if that is on.
func (p *process) carryOver(network transport.Network) {
	if p.network.Network, p.transport = network, network; p.near != nil {
		p.transport = transport.Join(p.near, p.node.Ranks, network)
	}
}

func (p *process) locate(_ context.Context, rank int) (dial.Endpoint, error) {
	node := p.nodes.Node(rank)
	return dial.Endpoint{Host: p.hosts[node], Addresses: p.network.addresses[node], Port: int(p.network.ports[rank])}, nil
}

// connectNodes tells every rank where all others listen, and settles on a transport. The modex has only the leaders'
// ports, and they pass on the rest. So start-up also shows that the network works.
func (p *process) connectNodes(ctx context.Context, neighbours *Comm, records []bootstrap.Record) (err error) {
	n, all := p.network, assembly{neighbours: neighbours}
	n.ports = make([]uint16, p.cfg.Size)
	for _, record := range records {
		at, err := dial.DecodeEndpoint(record.Host, record.Endpoint)
		if err != nil {
			return err
		}
		all.leaders, n.addresses = append(all.leaders, record.Ranks.At(0)), append(n.addresses, at.Addresses)
		n.ports[record.Ranks.At(0)] = uint16(at.Port)
	}
	if neighbours.rank == 0 && len(records) > 1 {
		all.council = p.join(ticket{id: leadersID}, draft{p.rosterOf(ranks.Of(all.leaders...)), n.tcp, p.book})
		defer func() { err = errors.Join(err, all.council.Close()) }()
	}

	words := make([]uint16, p.cfg.Size+1)
	words[p.cfg.Rank], words[p.cfg.Size] = uint16(n.tcp.Port()), uint16(p.prospects())
	if err := all.merge(ctx, words); err != nil {
		if s := n.site; s.Partition != 0 && s.IPInside && len(s.Ports) > 0 {
			err = fmt.Errorf("%w; the job keeps to partition %v, and %v", err, s.Partition, s.Membership(s.Ports[0]))
		}
		return err
	}
	for rank, port := range n.ports {
		if port == 0 { // a leader's may be in use by now
			n.ports[rank] = words[rank]
		}
	}
	if n.description = "tcp"; all.council != nil {
		n.description += " on " + n.tcp.Route(all.leaders[1])
	}
	return p.chooseNetwork(ctx, all, prospects(words[p.cfg.Size]))
}

// closeNetwork says so if a stopped peer holds it up.
func (p *process) closeNetwork() error {
	stall := time.AfterFunc(p.cfg.Settings.StallWarning, func() { p.reportStall("a stopped rank to take what this one has sent") })
	defer stall.Stop()
	return errors.Join(p.network.Close(), p.network.tcp.Close())
}
