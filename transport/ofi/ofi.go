// Package ofi is the transport on libfabric: one reliable tagged endpoint, on whichever provider the site has.
//
// It is compiled in by the build tag tutti_ofi, which needs cgo and libfabric's headers.
package ofi

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/internal/network/rdma"
	"github.com/tutti/tutti/transport"
)

// Component is the libfabric transport.
var Component transport.Component = network.Fabric{
	Name:    "ofi",
	Present: func(s *rdma.Site) bool { return s.Partition == 0 && (len(s.Ports) > 0 || s.Slingshot) },
	Open: func(cfg network.FabricConfig) (network.OpenFabric, string, error) {
		if cfg.Site.Partition != 0 {
			return nil, "", fmt.Errorf("it cannot be kept inside partition %v", cfg.Site.Partition)
		}
		return open(cfg)
	},
	Providers: providers,
}

// An offer is an endpoint that the library could open.
type offer struct {
	provider, domain string // such as "verbs;ofi_rxm" and "mlx5_0"
	ipv6             bool
}

func (o offer) String() string { return o.provider + " (" + o.domain + ")" }

// core returns the provider without the layers above it.
func (o offer) core() string {
	name, _, _ := strings.Cut(o.provider, ";")
	return name
}

// drives reports whether the domain is a port's device, to whose name a provider may add a suffix such as -rdm.
func (o offer) drives(p rdma.Port) bool {
	rest, ok := strings.CutPrefix(o.domain, p.Device)
	return ok && strings.TrimLeft(rest, "0123456789") == rest
}

// choose returns the index of an offer that the job may use. The library lists the best provider first, but knows
// nothing of which device is best.
func choose(offers []offer, s *rdma.Site, named bool) (int, error) {
	i := slices.IndexFunc(offers, func(o offer) bool {
		switch o.core() {
		case "shm", "sm2":
			return named && o == offers[0] // it comes first only if FI_PROVIDER asks for it
		case "tcp", "net", "udp", "sockets":
			return named && o.domain == s.IP.Interfaces()[0] && o.ipv6 == s.IP.Addresses[0].Is6()
		}
		return !s.Restricted || slices.Contains(s.IP.Interfaces(), o.domain) || slices.ContainsFunc(s.Ports, o.drives)
	})
	switch {
	case len(offers) == 0:
		return i, errors.New("no provider has reliable tagged endpoints here; check FI_PROVIDER, and see fi_info")
	case i < 0:
		return i, fmt.Errorf("no provider drives hardware that the job may use; there are only %v", slices.Compact(offers))
	}
	for _, p := range s.Ports {
		if best := slices.IndexFunc(offers, func(o offer) bool { return o.provider == offers[i].provider && o.drives(p) }); best >= 0 {
			return best, nil
		}
	}
	return i, nil
}
