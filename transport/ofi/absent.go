//go:build !tutti_ofi

package ofi

import (
	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/transport/internal/fabric"
)

func open(network.FabricConfig) (network.OpenFabric, string, error) {
	return nil, "", fabric.NotBuilt("ofi", "libfabric-dev")
}

func providers() []string { return nil }
