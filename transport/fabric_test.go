package transport_test

import (
	"fmt"
	"os"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/internal/network/builtin"
	"github.com/tutti/tutti/internal/network/dial"
	"github.com/tutti/tutti/internal/network/rdma"
	"github.com/tutti/tutti/internal/testbed"
	"github.com/tutti/tutti/transport/internal/conformance"
)

func TestFabrics(t *testing.T) {
	// These move some 100 MB to try the bounds on memory, which are the same code on every fabric.
	heavy := regexp.MustCompile(`Flood|TooLong|TakeNoRoom|ManyContexts|AllSendFirst|HalfReceived`)
	testbed.OnFabrics(t, func(t *testing.T, on testbed.Fabric) {
		open := func(t *testing.T, size int) []network.Transport {
			if on.Emulated() && heavy.MatchString(t.Name()) {
				t.Skip("takes minutes under emulation")
			}
			return openFabric(t, builtin.Fabrics[builtin.FabricIndex(on.Transport)], size)
		}
		conformance.Run(t, open)
		conformance.RunNetwork(t, open)
	})
}

func openFabric(t testing.TB, f network.Fabric, size int) (transports []network.Transport) {
	var opened []network.Network
	stirred := make([]chan struct{}, size)
	for rank := range stirred {
		stirred[rank] = make(chan struct{}, 1)
	}
	controls := openWakingTCP(t, size, func(rank int) {
		select {
		case stirred[rank] <- struct{}{}:
		default:
		}
	})
	t.Cleanup(func() { // at once, since some libraries wait for their peers
		var closing sync.WaitGroup
		for _, one := range opened {
			closing.Go(func() { check(t, one.Close()) })
		}
		closing.Wait()
	})
	for rank, control := range controls {
		site, err := rdma.Survey(t.Context(), os.DirFS("/sys"), dial.Config{Name: fmt.Sprint("cn", rank), OneMachine: true}, 0)
		check(t, err)
		one, _, err := f.Open(network.FabricConfig{
			Rank: rank, Size: size, Secret: []byte(t.Name()), Site: site, Named: true,
			Control: control.(network.Network), Context: 1, Stirred: stirred[rank], Silence: 30 * time.Second,
		})
		check(t, err)
		opened, transports = append(opened, one), append(transports, one)
	}
	return transports
}
