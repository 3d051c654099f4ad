package netselect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/internal/network/builtin"
	"github.com/tutti/tutti/internal/network/rdma"
)

// findings are what some rank has seen of the networks. The low bits say which fabrics are worth a try.
type findings uint16

const (
	partitioned findings = 1 << (15 - iota) // the job asks for a partition,
	tcpOutside                              // and TCP would leave it
)

func (n *Network) findings() (seen findings) {
	site := n.site
	for i, f := range builtin.Fabrics {
		if n.cfg.Settings.Given["TUTTI_TRANSPORT"] || f.Present(site) {
			seen |= 1 << i
		}
	}
	if site.Partition != 0 {
		seen |= partitioned
	}
	if !site.IPInside {
		seen |= tcpOutside
	}
	return seen
}

// choose has all ranks settle on the first transport that works for all of them.
func (n *Network) choose(ctx context.Context, all Ranks, seen findings, firstID uint64) error {
	if seen&partitioned != 0 {
		if err := n.checkMembers(ctx, all); err != nil {
			return err
		}
	}
	var failures []string
	for _, name := range n.cfg.Settings.Transports {
		i, failure := builtin.FabricIndex(name), ""
		switch {
		case name == "tcp" && seen&tcpOutside != 0:
			failure = "tcp would leave the partition, in which some host has no IP interface"
		case name == "tcp":
		case i < 0 || seen&(1<<i) == 0:
			continue
		default:
			var err error
			seen &^= 1 << i // it may be listed twice
			if failure, err = n.tryFabric(ctx, all, builtin.Fabrics[i], firstID+2*uint64(i)); err != nil {
				return err
			}
		}
		if failure == "" {
			if failures != nil && n.cfg.Rank == 0 {
				n.cfg.Warn(fmt.Sprintf("using %s, because %s", name, strings.Join(failures, "; and ")))
			}
			return nil
		}
		failures = append(failures, failure)
	}
	return fault.Argument("no transport in TUTTI_TRANSPORT=%s works on every node: %s",
		strings.Join(n.cfg.Settings.Transports, ","), strings.Join(failures, "; and "))
}

// tryFabric switches to a fabric, or else returns the same failure on all ranks.
func (n *Network) tryFabric(ctx context.Context, all Ranks, f network.Fabric, control uint64) (failure string, err error) {
	firstFailure := func(verb string, own error) (string, error) {
		if own == nil {
			return all.First(ctx, "")
		}
		return all.First(ctx, fmt.Sprintf("%s %s on %s (rank %d): %v", f.Name, verb, n.cfg.Host, n.cfg.Rank, own))
	}
	opened, device, own := f.Open(network.FabricConfig{
		Rank: n.cfg.Rank, Size: n.cfg.Size, Secret: n.cfg.Secret, Site: n.site, Named: n.cfg.Settings.Given["TUTTI_TRANSPORT"],
		Control: n.tcp, Context: control, Stirred: n.stirred, Heard: n.cfg.Heard,
		Wake: n.cfg.Wake, Silence: n.cfg.Settings.LinkTimeout,
	})
	if failure, err = firstFailure("cannot start", own); failure == "" && err == nil {
		failure, err = firstFailure("carries nothing", n.probe(ctx, all, opened, control+1))
	}
	switch {
	case failure == "" && err == nil:
		n.Network, n.Description = opened, f.Name+" on "+device
	case opened != nil:
		err = errors.Join(err, opened.Close())
	}
	return failure, err
}

func probeTime(s *config.Config) time.Duration { return min(10*time.Second, s.LinkTimeout) }

// Patience is how long Connect may take to find that networks do not work: one wait for TCP, and two for each fabric.
func Patience(s *config.Config) time.Duration {
	return s.LinkTimeout + time.Duration(2*len(builtin.Fabrics))*probeTime(s)
}

// probe has the leaders meet over a fabric. One that opens everywhere may still drop every packet.
func (n *Network) probe(ctx context.Context, all Ranks, over network.Network, id uint64) error {
	if !all.Leads() {
		return nil
	}
	patience := probeTime(n.cfg.Settings)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := all.Probe(ctx, over, id)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("after %v, %w; check that the hosts' ports are on one network", patience, err)
	}
	return err
}

// checkMembers fails if any two nodes are limited members of the job's partition.
func (n *Network) checkMembers(ctx context.Context, all Ranks) error {
	var own, first rdma.Membership
	var limited []byte
	if s := n.site; all.Leads() && s.Partition != 0 && len(s.Ports) > 0 {
		if own = s.Membership(s.Ports[0]); own.Limited() {
			limited, _ = json.Marshal(own) // it holds only strings and numbers
		}
	}
	text, err := all.First(ctx, string(limited))
	if err != nil {
		return err
	}
	complaint := ""
	if limited != nil && json.Unmarshal([]byte(text), &first) == nil && first.Host != own.Host {
		complaint = first.Meets(own).Error()
	}
	if complaint, err = all.First(ctx, complaint); complaint != "" {
		return fault.Argument("%s", complaint)
	}
	return err
}
