// Package verbs is the transport on InfiniBand and RoCE. Each pair of ranks that talks has a reliable connection.
// Packets land in one shared receive queue, and the receiver of bulk reads it by RDMA.
//
// It is compiled in by the build tag tutti_verbs, which needs cgo and libibverbs' headers.
package verbs

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/internal/network/rdma"
	"github.com/tutti/tutti/transport"
	"github.com/tutti/tutti/transport/internal/fabric"
)

// Component is the verbs transport.
var Component transport.Component = network.Fabric{
	Name:    "verbs",
	Present: func(s *rdma.Site) bool { return slices.ContainsFunc(s.Ports, suits) },
	Open:    open,
}

// suits reports whether reliable connections are what a port is good at. Omni-Path emulates them, EFA and usNIC
// have none, and iWARP makes them only through a connection manager.
func suits(p rdma.Port) bool {
	return !p.IWARP && !slices.ContainsFunc([]string{"hfi", "opa", "efa", "rdmap", "usnic"},
		func(prefix string) bool { return strings.HasPrefix(p.Device, prefix) })
}

// A path is this rank's end of all its connections.
type path struct {
	port       rdma.Port
	gid        rdma.GID
	membership rdma.Membership
}

func choose(s *rdma.Site) (p path, err error) {
	if len(s.Ports) == 0 {
		return p, s.Lack()
	}
	p.port = s.Ports[max(0, slices.IndexFunc(s.Ports, suits))]
	var addressed bool
	if p.gid, addressed = p.port.GID(s.IP.Addresses); !addressed {
		return p, fmt.Errorf("%v has no GID; give its interface an address", p.port)
	}
	p.membership = s.Membership(p.port)
	return p, nil
}

func open(cfg network.FabricConfig) (network.OpenFabric, string, error) {
	p, err := choose(cfg.Site)
	if err != nil {
		return nil, "", err
	}
	device, err := openDevice(cfg, p)
	if err != nil {
		return nil, "", err
	}
	description := fmt.Sprintf("%v (%s, GID %d", p.port, p.port.Layer(), p.gid.Index)
	if cfg.Site.Partition != 0 {
		description += fmt.Sprintf(", P_Key %v at index %d", p.port.PKeys[p.membership.Index], p.membership.Index)
	}
	// Registering both buffers costs about as much as copying some tens of kilobytes twice.
	traits := fabric.Traits{Name: "verbs on " + p.port.String(), Packet: 8 << 10, BulkFrom: 64 << 10, Pulls: true}
	opened, err := fabric.Open(cfg, member{device, portAddress{Ethernet: p.port.Ethernet, Membership: p.membership}}, traits)
	return opened, description + ")", err
}

// A member is a device that refuses a connection on which every packet would be dropped in silence.
type member struct {
	fabric.Device
	own portAddress
}

// A portAddress is what a member sends as its address: the device's own, and what a peer must check about the port.
type portAddress struct {
	Address    []byte
	Ethernet   bool
	Membership rdma.Membership
}

func (m member) Address(rank int) (_ []byte, err error) {
	if m.own.Address, err = m.Device.Address(rank); err != nil {
		return nil, err
	}
	return json.Marshal(m.own)
}

func (m member) Connect(rank int, address []byte) error {
	var other portAddress
	if err := json.Unmarshal(address, &other); err != nil {
		return errors.New("the peer's address is garbled")
	}
	if own := m.own.Membership; other.Ethernet != m.own.Ethernet {
		return fmt.Errorf("of %s on %s and %s on %s, one is InfiniBand and one Ethernet; name ports of one kind in TUTTI_NET",
			own.Port, own.Host, other.Membership.Port, other.Membership.Host)
	}
	if err := m.own.Membership.Meets(other.Membership); err != nil {
		return err
	}
	return m.Device.Connect(rank, other.Address)
}
