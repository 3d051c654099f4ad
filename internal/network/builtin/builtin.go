// Package builtin lists Tutti's own transports.
package builtin

import (
	"slices"

	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/transport/ofi"
	"github.com/tutti/tutti/transport/shm"
	"github.com/tutti/tutti/transport/tcp"
	"github.com/tutti/tutti/transport/ucx"
	"github.com/tutti/tutti/transport/verbs"
)

// The two that are always compiled in.
var (
	Shm = shm.Component.(network.Shm)
	TCP = tcp.Component.(network.TCP)
)

// Fabrics has every fabric, whether or not it is compiled in. TUTTI_TRANSPORT has their order.
var Fabrics = []network.Fabric{
	verbs.Component.(network.Fabric),
	ofi.Component.(network.Fabric),
	ucx.Component.(network.Fabric),
}

// FabricIndex returns a fabric's place in Fabrics, or -1 for another name.
func FabricIndex(name string) int {
	return slices.IndexFunc(Fabrics, func(f network.Fabric) bool { return f.Name == name })
}
