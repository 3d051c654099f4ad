//go:build !tutti_verbs

package verbs

import (
	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/transport/internal/fabric"
)

func openDevice(network.FabricConfig, path) (fabric.Device, error) {
	return nil, fabric.NotBuilt("verbs", "libibverbs-dev")
}
