package transport_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/internal/network/builtin"
	"github.com/tutti/tutti/internal/network/dial"
	"github.com/tutti/tutti/internal/node"
	"github.com/tutti/tutti/mpool"
	"github.com/tutti/tutti/transport/internal/conformance"
)

func TestShm(t *testing.T) {
	conformance.Run(t, func(t *testing.T, size int) []network.Transport {
		return openShm(t, everyNth(1, 0, size))
	})
}

func TestTCP(t *testing.T) {
	conformance.Run(t, openTCP)
	conformance.RunNetwork(t, openTCP)
}

// Ranks go round two nodes, so that those of the job are not those on the node.
func TestJoined(t *testing.T) {
	conformance.Run(t, func(t *testing.T, size int) []network.Transport {
		const nodes = 2
		ranks := openTCP(t, size)
		for first := range nodes {
			near := everyNth(nodes, first, size)
			for local, side := range openShm(t, near) {
				ranks[near[local]] = network.Join(side, near, ranks[near[local]])
			}
		}
		return ranks
	})
}

func everyNth(step, first, size int) (ranks []int) {
	for rank := first; rank < size; rank += step {
		ranks = append(ranks, rank)
	}
	return ranks
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openShm(t *testing.T, ranks []int) (transports []network.Transport) {
	const budget = 1 << 20
	size := len(ranks)
	segment, err := mpool.Create(mpool.Config{
		Backings: []string{"heap"},
		Pools:    []mpool.PoolConfig{node.Pool(size, 64<<10), builtin.Shm.Pool(size, size*budget)},
	})
	check(t, err)
	for local := range ranks {
		n, err := node.Enter(node.Config{Segment: segment, Ranks: ranks, Rank: local, Host: "cn", Goroutines: true})
		check(t, err)
		one, err := builtin.Shm.Open(n, ranks, budget)
		check(t, err)
		transports = append(transports, one)
	}
	return transports
}

func openTCP(t *testing.T, size int) []network.Transport {
	return openWakingTCP(t, size, func(int) {})
}

func openWakingTCP(t testing.TB, size int, wake func(rank int)) (transports []network.Transport) {
	endpoints := make([]dial.Endpoint, size)
	for rank := range size {
		host, err := dial.Local(t.Context(), dial.Config{Name: fmt.Sprint("cn", rank), Net: "lo"})
		check(t, err)
		one, err := builtin.TCP.Open(network.TCPConfig{
			Rank: rank, Size: size, Secret: []byte(t.Name()), Host: host, Wake: func() { wake(rank) },
			Locate: func(_ context.Context, rank int) (dial.Endpoint, error) { return endpoints[rank], nil },
		})
		check(t, err)
		t.Cleanup(func() { check(t, one.Close()) })
		endpoints[rank] = dial.Endpoint{Host: host.Name, Addresses: host.Addresses, Port: one.Port()}
		transports = append(transports, one)
	}
	return transports
}
