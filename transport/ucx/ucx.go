// Package ucx is the transport on UCX: tagged messages between one worker in each rank.
//
// It is compiled in by the build tag tutti_ucx, which needs cgo and UCX's headers.
package ucx

import (
	"cmp"
	"fmt"
	"os"

	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/internal/network/rdma"
	"github.com/tutti/tutti/transport"
)

// Component is the UCX transport.
var Component transport.Component = network.Fabric{
	Name:    "ucx",
	Present: func(s *rdma.Site) bool { return s.Partition == 0 && len(s.Ports) > 0 },
	Open: func(cfg network.FabricConfig) (network.OpenFabric, string, error) {
		device := cfg.Site.IP.Interfaces()[0]
		switch s := cfg.Site; {
		case s.Partition != 0:
			return nil, "", fmt.Errorf("it cannot be kept inside partition %v", s.Partition)
		case len(s.Ports) > 0:
			device = s.Ports[0].String()
		case !cfg.Named:
			return nil, "", s.Lack()
		}
		device = cmp.Or(os.Getenv("UCX_NET_DEVICES"), device)
		opened, err := open(cfg, device)
		return opened, device, err
	},
}
