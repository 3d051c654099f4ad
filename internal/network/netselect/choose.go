package netselect

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/network/builtin"
	"github.com/tutti/tutti/internal/network/rdma"
)

// findings are what some rank has seen of the networks. The low bits say which fabrics are worth a try.
type findings uint16

const (
	partitioned  findings = 1 << (15 - iota) // the job asks for a partition,
	tcpOutside                               // and TCP would leave it
	severalRails                             // a node has ports to spread its ranks over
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
	if len(site.Rails()) > 1 {
		seen |= severalRails
	}
	if !site.IPInside {
		seen |= tcpOutside
	}
	return seen
}

// choose has all ranks settle on the first transport that works for all of them.
func (n *Network) choose(ctx context.Context, all Ranks, seen findings) error {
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
			try := trial{Network: n, all: all, fabric: builtin.Fabrics[i], spread: seen&severalRails != 0}
			if failure, err = try.run(ctx); failure != "" && err == nil && try.spread && try.started {
				failures, try.spread = append(failures, "with each node's ranks spread over its ports, "+failure), false
				failure, err = try.run(ctx)
			}
			if err != nil {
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
