// Package netselect opens a rank's transport between nodes. All ranks start on TCP, and then settle together on the
// first transport in TUTTI_TRANSPORT that works for all of them.
package netselect

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/tutti/tutti/bootstrap"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/internal/network/builtin"
	"github.com/tutti/tutti/internal/network/dial"
	"github.com/tutti/tutti/internal/network/rdma"
	"github.com/tutti/tutti/internal/ranks"
)

// A Config describes one rank.
type Config struct {
	Settings   *config.Config
	Rank, Size int
	Host       string
	IP         dial.Config
	Secret     []byte
	Heard      func(network.Notice)
	Wake       func()
	Warn       func(text string)
}

// A Network is a rank's transport between nodes, and its knowledge of where the others listen.
type Network struct {
	network.Network        // TCP, or else a fabric, for which TCP introduces the ranks
	Description     string // on rank 0, for people

	cfg     Config
	tcp     network.Listening
	stirred chan struct{} // by TCP's goroutines
	site    *rdma.Site
	nextID  uint64 // of a context for a fabric

	nodes     *ranks.Layout
	endpoints []dial.Endpoint // by node
	ports     []uint16        // by rank
}

// Open starts to listen. It returns the endpoint for the node's record.
func Open(ctx context.Context, cfg Config) (n *Network, endpoint []byte, err error) {
	n = &Network{cfg: cfg, stirred: make(chan struct{}, 1)}
	if n.site, err = rdma.Survey(ctx, os.DirFS("/sys"), cfg.IP, rdma.PKey(cfg.Settings.PKey)); err != nil {
		return nil, nil, err
	}
	n.site.DropUnopenable(os.DirFS("/dev/infiniband"))
	n.tcp, err = builtin.TCP.Open(network.TCPConfig{
		Rank: cfg.Rank, Size: cfg.Size, Secret: cfg.Secret, Host: n.site.IP, Locate: n.locate, Silence: cfg.Settings.LinkTimeout,
		Heard: cfg.Heard, Warn: cfg.Warn,
		Wake: func() {
			select {
			case n.stirred <- struct{}{}:
			default:
			}
			cfg.Wake()
		},
	})
	if err != nil {
		return nil, nil, err
	}
	n.Network = n.tcp
	return n, dial.Endpoint{Addresses: n.site.IP.Addresses, Port: n.tcp.Port()}.Encode(), nil
}

// OnFabric reports whether the ranks have settled on something other than TCP.
func (n *Network) OnFabric() bool { return n.Network != network.Network(n.tcp) }

// Sleep returns when TCP has input, or after so long.
func (n *Network) Sleep(most time.Duration) { n.tcp.Sleep(most) }

// Close closes TCP and any fabric.
func (n *Network) Close() error { return errors.Join(n.Network.Close(), n.tcp.Close()) }

func (n *Network) locate(_ context.Context, rank int) (dial.Endpoint, error) {
	at := n.endpoints[n.nodes.Node(rank)]
	at.Port = int(n.ports[rank])
	return at, nil
}

// LocateLeaders reads the modex, which has only the leaders' ports.
func (n *Network) LocateLeaders(nodes *ranks.Layout, records []bootstrap.Record) error {
	n.nodes, n.ports = nodes, make([]uint16, n.cfg.Size)
	for node, record := range records {
		at, err := dial.DecodeEndpoint(record.Host, record.Endpoint)
		if err != nil {
			return err
		}
		n.endpoints, n.ports[nodes.Nodes[node].At(0)] = append(n.endpoints, at), uint16(at.Port)
	}
	return nil
}

// Ranks are all those of the job, while only the nodes' leaders can reach each other. All must make the same calls.
type Ranks interface {
	// Merge sets every bit that any rank has set.
	Merge(_ context.Context, words []uint16) error
	// First returns the text of the lowest rank that has one, or "".
	First(_ context.Context, text string) (string, error)
	// Leads reports whether this rank leads one of several nodes.
	Leads() bool
	// Domains returns the NUMA domains of this node's ranks, in their order.
	Domains() []int
	// Probe has the leaders make a barrier over a network. It is for them alone. Each try has its own number.
	Probe(_ context.Context, over network.Network, id uint64) error
}

// MostIDs is how many contexts, from firstID on, Connect may use.
const MostIDs = 32

// Connect has the leaders pass on all ranks' ports, which also shows that TCP works. It then settles on a transport.
func (n *Network) Connect(ctx context.Context, all Ranks, firstID uint64) error {
	words := make([]uint16, n.cfg.Size+1)
	words[n.cfg.Rank], words[n.cfg.Size] = uint16(n.tcp.Port()), uint16(n.findings())
	if err := all.Merge(ctx, words); err != nil {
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
	if n.Description = "tcp"; all.Leads() {
		n.Description += " on " + n.tcp.Route(n.nodes.Nodes[1].At(0))
	}
	n.nextID = firstID
	return n.choose(ctx, all, findings(words[n.cfg.Size]))
}
