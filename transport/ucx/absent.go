//go:build !tutti_ucx

package ucx

import (
	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/transport/internal/fabric"
)

func open(network.FabricConfig, string) (network.OpenFabric, error) {
	return nil, fabric.NotBuilt("ucx", "libucx-dev")
}
