package hosts

import (
	"testing"
	"time"

	"github.com/tutti/tutti/internal/testbed"
)

// expectCarrier runs a job of probes on two hosts, and checks by the interfaces' counters which network had its data.
func expectCarrier(t *testing.T, c *testbed.Cluster, script string, want testbed.Network) {
	t.Helper()
	const ofTheProbe = 1 << 20 // each host must get at least this much, and logins take far less
	before, h := map[testbed.Network]int{}, c.Hosts[1]
	for _, n := range []testbed.Network{testbed.Ethernet, testbed.Partition} {
		before[n] = h.Received(t, n)
	}
	c.Head.Run(t, "export TUTTI_VERBOSE=1; "+script).Expect(0, "ranks agree", "tcp on "+want.Interface)
	for n, bytes := range before {
		if bytes = h.Received(t, n) - bytes; n == want && bytes < ofTheProbe || n != want && bytes > ofTheProbe/16 {
			t.Errorf("%s: %s carried %d bytes", script, n.Interface, bytes)
		}
	}
}

func TestJobOnAPartitionUsesItWhileTheFirstNetworkIsBlocked(t *testing.T) {
	c := cluster(t, 2)
	c.Block(t, testbed.Ethernet)
	for _, from := range []*testbed.Host{c.Head, c.Hosts[0]} {
		from.Run(t, "tutti run -n 8 --hosts cn1-pkey,cn2-pkey ring").ExpectLines("the token went round 8 ranks and came back as 28")
	}
	expectCarrier(t, c, "tutti run -n 8 --hosts cn1-pkey,cn2-pkey probe", testbed.Partition)
}

func TestBothNetworksBlockedIsAQuickErrorThatListsWhatWasTried(t *testing.T) {
	c := cluster(t, 2)
	c.Block(t, testbed.Ethernet)
	c.Block(t, testbed.Partition)
	start := time.Now()
	c.Head.Run(t, "tutti run -n 8 --hosts cn1-pkey,cn2-pkey ring").
		Expect(1, `cn[12]-pkey cannot reach cn[12]-pkey: tried 10\.2\.0\.[12]:\d+ \(no answer\), 10\.1\.0\.[12]:\d+ \(no answer\)`)
	if took := time.Since(start); took > 15*time.Second {
		t.Errorf("it took %v", took)
	}
	awaitClean(t, c)
}

func TestHostsThatSSHCannotReachAreAQuickErrorToo(t *testing.T) {
	c := cluster(t, 2)
	for _, h := range c.Hosts {
		h.Cut(t)
	}
	start := time.Now()
	c.Head.Run(t, "tutti run -n 8 --hosts cn1-pkey,cn2-pkey ring").Expect(1, "on cn1-pkey: .*timed out", "on cn2-pkey: .*timed out")
	if took := time.Since(start); took > 15*time.Second {
		t.Errorf("it took %v", took)
	}
}

func TestNetworkOfTheNamesIsPreferredUnlessASettingSaysOtherwise(t *testing.T) {
	c := cluster(t, 2)
	expectCarrier(t, c, "tutti run --hosts cn1,cn2 probe", testbed.Ethernet)
	expectCarrier(t, c, "tutti run --hosts cn1-pkey,cn2-pkey probe", testbed.Partition)
	expectCarrier(t, c, "TUTTI_NET=ib1.00a0 tutti run --hosts cn1,cn2 probe", testbed.Partition)
	expectCarrier(t, c, "TUTTI_NET=10.1.0.0/16 tutti run --hosts cn1-pkey,cn2-pkey probe", testbed.Ethernet)
	c.Head.Run(t, "TUTTI_NET=ib7 tutti run --hosts cn1,cn2 probe").Expect(1, `TUTTI_NET=ib7 matches nothing on cn[12], which has .*ib1\.00a0`)
}

func TestBlockedNetworkAndDockerBridgeArePassedOver(t *testing.T) {
	c := cluster(t, 2)
	c.Block(t, testbed.Ethernet)
	for _, h := range c.Hosts {
		h.Do(t, "ip link add docker0 up type bridge && ip address add 172.17.0.1/16 dev docker0")
	}
	expectCarrier(t, c, "tutti run -n 4 --hosts cn1,cn2 probe", testbed.Partition)
	// Here the bridge comes first, and at the same port it leads each rank to itself.
	expectCarrier(t, c, "TUTTI_NET=docker0,ib1.00a0 TUTTI_PORTS=50000 tutti run --hosts cn1,cn2 probe", testbed.Partition)
}

func TestNameThatResolvesToLoopbackOnItsOwnHost(t *testing.T) {
	c := cluster(t, 2)
	for _, h := range c.Hosts {
		h.Do(t, `sed "s/.* $(uname -n)\$/127.0.1.1 $(uname -n)/" /etc/hosts >/run/hosts && mount --bind /run/hosts /etc/hosts`)
		h.Run(t, "getent hosts "+h.Name).Expect(0, `^127\.0\.1\.1 `)
	}
	expectCarrier(t, c, "tutti run -n 4 --hosts cn1,cn2 probe", testbed.Ethernet)
	c.Hosts[0].Run(t, "tutti run -n 4 --hosts cn1,cn2 probe").ExpectLines("4 ranks agree")
}

func TestHostsWithOnlyIPv6(t *testing.T) {
	t.Parallel()
	c := testbed.NewCluster(t, testbed.ClusterConfig{Hosts: 2, IPv6: true})
	expectCarrier(t, c, "tutti run -n 4 --hosts cn1,cn2 probe", testbed.Ethernet)
	expectCarrier(t, c, "tutti run --hosts [fd02::1]:2,root@fd02::2 probe", testbed.Partition)
}

func TestPortRangeGetsThroughAFirewall(t *testing.T) {
	c := cluster(t, 2)
	for _, h := range c.Hosts {
		h.Drop(t, "tcp dport != { 22, 50000-50001 } tcp sport != 50000-50001")
	}
	c.Head.Run(t, "TUTTI_PORTS=50000-50001 tutti run -n 4 --hosts cn1,cn2 probe").ExpectLines("4 ranks agree")
	c.Head.Run(t, "TUTTI_PORTS=50000-50001 tutti run -n 6 --hosts cn1,cn2 probe").Expect(1, "TUTTI_PORTS")
}
