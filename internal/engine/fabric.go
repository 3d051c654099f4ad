package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/coll"
	"github.com/tutti/tutti/internal/fabrics"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/internal/rdma"
	"github.com/tutti/tutti/internal/transport"
)

// prospects are what some rank has seen of the networks. The low bits say which fabrics are worth a try.
type prospects uint16

const (
	partitioned prospects = 1 << (15 - iota) // the job asks for a partition,
	tcpOutside                               // and TCP would leave it
)

func (p *process) prospects() (seen prospects) {
	site := p.network.site
	for i, f := range fabrics.All {
		if p.cfg.Settings.Given["TUTTI_TRANSPORT"] || f.Present(site) {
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

// chooseNetwork has all ranks settle on the first transport that works for all of them.
func (p *process) chooseNetwork(ctx context.Context, all assembly, seen prospects) error {
	if seen&partitioned != 0 {
		if err := p.checkMembers(ctx, all); err != nil {
			return err
		}
	}
	var failures []string
	for _, name := range p.cfg.Settings.Transports {
		i, failure := fabrics.Index(name), ""
		switch {
		case name == "tcp" && seen&tcpOutside != 0:
			failure = "tcp would leave the partition, in which some host has no IP interface"
		case name == "tcp":
		case i < 0 || seen&(1<<i) == 0:
			continue
		default:
			var err error
			seen &^= 1 << i // it may be listed twice
			if failure, err = p.tryFabric(ctx, all, i); err != nil {
				return err
			}
		}
		if failure == "" {
			if failures != nil && p.cfg.Rank == 0 {
				p.cfg.say(warning, "using %s, because %s", name, strings.Join(failures, "; and "))
			}
			return nil
		}
		failures = append(failures, failure)
	}
	return fault.Argument("no transport in TUTTI_TRANSPORT=%s works on every node: %s",
		strings.Join(p.cfg.Settings.Transports, ","), strings.Join(failures, "; and "))
}

// tryFabric switches to a fabric, or else returns the same failure on all ranks.
func (p *process) tryFabric(ctx context.Context, all assembly, i int) (failure string, err error) {
	n, f := p.network, fabrics.All[i]
	agree := func(verb string, own error) (string, error) {
		if own == nil {
			return all.first(ctx, "")
		}
		return all.first(ctx, fmt.Sprintf("%s %s on %s (rank %d): %v", f.Name, verb, p.node.Host, p.cfg.Rank, own))
	}
	control := uint64(fabricsID + 2*i)
	network, device, own := f.Open(transport.FabricConfig{
		Rank: p.cfg.Rank, Size: p.cfg.Size, Secret: n.secret, Site: n.site, Named: p.cfg.Settings.Given["TUTTI_TRANSPORT"],
		Control: n.tcp, Context: control, Stirred: n.stirred, Heard: p.notices.hear,
		Wake: p.node.Mail(p.node.Rank).Ring, Silence: p.cfg.Settings.LinkTimeout,
	})
	if failure, err = agree("cannot start", own); failure == "" && err == nil {
		failure, err = agree("carries nothing", p.probe(ctx, all, network, control+1))
	}
	switch {
	case failure == "" && err == nil:
		n.description = f.Name + " on " + device
		p.carryOver(network)
		p.settle()
	case network != nil:
		err = errors.Join(err, network.Close())
	}
	return failure, err
}

// probe has the leaders meet over a fabric. One that opens everywhere may still drop every packet.
func (p *process) probe(ctx context.Context, all assembly, network transport.Network, id uint64) error {
	if all.council == nil {
		return nil
	}
	patience := min(10*time.Second, p.cfg.Settings.LinkTimeout)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	c := p.join(ticket{id: id}, draft{p.rosterOf(ranks.Of(all.leaders...)), network, p.book})
	err := c.runOwn(ctx, coll.Call{Kind: coll.Barrier})
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("after %v, %w; check that the hosts' ports are on one network", patience, err)
	}
	return errors.Join(err, c.Close())
}

// checkMembers fails if any two nodes are limited members of the job's partition.
func (p *process) checkMembers(ctx context.Context, all assembly) error {
	var own, first rdma.Membership
	var card []byte
	if s := p.network.site; all.council != nil && s.Partition != 0 && len(s.Ports) > 0 {
		if own = s.Membership(s.Ports[0]); own.Limited() {
			card, _ = json.Marshal(own) // it holds only strings and numbers
		}
	}
	text, err := all.first(ctx, string(card))
	if err != nil {
		return err
	}
	complaint := ""
	if card != nil && json.Unmarshal([]byte(text), &first) == nil && first.Host != own.Host {
		complaint = first.Meets(own).Error()
	}
	if complaint, err = all.first(ctx, complaint); complaint != "" {
		return fault.Argument("%s", complaint)
	}
	return err
}
