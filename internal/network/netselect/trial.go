package netselect

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/internal/network/builtin"
)

// A trial is all ranks' try of one fabric.
type trial struct {
	*Network
	all     Ranks
	fabric  network.Fabric
	spread  bool // each node's ranks over its ports
	started bool // the fabric has opened on every rank
}

func probeTime(s *config.Config) time.Duration { return min(10*time.Second, s.LinkTimeout) }

// Patience is how long Connect may take to find that networks do not work: one wait for TCP, and two for each fabric.
func Patience(s *config.Config) time.Duration {
	return s.LinkTimeout + time.Duration(2*len(builtin.Fabrics))*probeTime(s)
}

func (n *Network) newID() uint64 {
	n.nextID++
	return n.nextID - 1
}

// run switches to the fabric, or else returns the same failure on all ranks.
func (t *trial) run(ctx context.Context) (failure string, err error) {
	firstFailure := func(verb string, own error) (string, error) {
		if own == nil {
			return t.all.First(ctx, "")
		}
		return t.all.First(ctx, fmt.Sprintf("%s %s on %s (rank %d): %v", t.fabric.Name, verb, t.cfg.Host, t.cfg.Rank, own))
	}
	opened, device, own := t.open()
	failure, err = firstFailure("cannot start", own)
	if t.started = failure == "" && err == nil; t.started {
		failure, err = firstFailure("carries nothing", t.probe(ctx, opened))
	}
	switch {
	case failure == "" && err == nil:
		t.Network.Network, t.Description = opened, t.fabric.Name+" on "+device
		if rails := len(t.site.Rails()); t.spread && rails > 1 {
			t.Description += fmt.Sprintf(", one of %d ports", rails)
		}
	case own == nil:
		opened.Abandon()
	}
	return failure, err
}

// open goes from port to port until one opens. Its error is that of the first.
func (t *trial) open() (_ network.OpenFabric, device string, first error) {
	settings, here := t.cfg.Settings, t.nodes.Nodes[t.nodes.Node(t.cfg.Rank)]
	site, sharers := t.site, here.Len()
	if t.spread {
		site, sharers = site.Spread(t.all.Domains(), here.Index(t.cfg.Rank))
	}
	cfg := network.FabricConfig{
		Rank: t.cfg.Rank, Size: t.cfg.Size, Secret: t.cfg.Secret, Named: settings.Given["TUTTI_TRANSPORT"],
		Connections: sharers * (t.cfg.Size - here.Len()), ServiceLevel: settings.ServiceLevel, TrafficClass: settings.TrafficClass,
		Control: t.tcp, Context: t.newID(), Stirred: t.stirred, Heard: t.cfg.Heard, Wake: t.cfg.Wake, Silence: settings.LinkTimeout,
	}
	for cfg.Site = site; cfg.Site != nil; cfg.Site = cfg.Site.Next() {
		opened, device, err := t.fabric.Open(cfg)
		if err == nil {
			return opened, device, nil
		}
		if first == nil {
			first = err
		}
	}
	return nil, "", first
}

// probe has the leaders meet over a fabric, since one that opens everywhere may still drop every packet. Where a node
// has several ports, its other ranks reach their leader, which shows that all are on one network.
func (t *trial) probe(ctx context.Context, over network.Network) (err error) {
	patience := probeTime(t.cfg.Settings)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	meeting, echo := t.newID(), t.newID()
	leader := t.nodes.Nodes[t.nodes.Node(t.cfg.Rank)].At(0)
	if t.cfg.Rank != leader && len(t.site.Ports) > 1 {
		err = awaitEcho(ctx, over, echo, leader)
	}
	if over.Forget(echo, nil); t.all.Leads() {
		err = t.all.Probe(ctx, over, meeting)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("after %v, %w; check that the hosts' ports are on one network", patience, err)
	}
	return err
}

// awaitEcho asks a rank about a context that it has forgotten. Its transport answers that without any call of the rank's.
func awaitEcho(ctx context.Context, over network.Network, id uint64, rank int) error {
	for over.Watch(id, rank); ctx.Err() == nil; time.Sleep(200 * time.Microsecond) {
		over.Drain()
		switch failed, err := over.Gone(id, rank); {
		case failed:
			return err
		case err != nil:
			return nil
		}
	}
	return fmt.Errorf("%w while waiting for rank %d, on the same node", ctx.Err(), rank)
}
