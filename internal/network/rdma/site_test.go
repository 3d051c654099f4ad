package rdma

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tutti/tutti/internal/network/dial"
)

// tree has two InfiniBand ports, one that is down, and a faster one on Ethernet. Loopback plays the IPoIB interface
// of the second, if it is given a key.
func tree(loopbackKey string) fstest.MapFS {
	files := fstest.MapFS{}
	for name, text := range map[string]string{
		"mlx5_0/ports/1": "state=4: ACTIVE|rate=100 Gb/sec (4X EDR)|gids/0=fe80::1:0:0:1|gids/1=fe80::|pkeys/0=0xffff|pkeys/1=0x0000",
		"mlx5_1/ports/1": "state=4: ACTIVE|rate=56 Gb/sec|gids/0=fe80::1:0:0:2|pkeys/0=0x7fff|pkeys/2=0x00a0|pkeys/10=0x80a0|pkeys/3=0x00b0",
		"mlx5_1/ports/2": "state=1: DOWN|pkeys/0=0x80c0",
		"roce0/ports/1": "state=4: ACTIVE|rate=200 Gb/sec|link_layer=Ethernet|pkeys/0=0xffff|gids/0=fe80::5|gids/1=fe80::5|" +
			"gids/2=::ffff:10.0.0.5|gids/3=::ffff:10.0.0.5|gids/5=::ffff:10.1.0.5|" +
			"gid_attrs/types/1=RoCE v2|gid_attrs/types/2=IB/RoCE v1|gid_attrs/types/3=RoCE v2|gid_attrs/types/5=RoCE v2",
	} {
		for entry := range strings.SplitSeq(text, "|") {
			file, value, _ := strings.Cut(entry, "=")
			files["class/infiniband/"+name+"/"+file] = &fstest.MapFile{Data: []byte(value + "\n")}
		}
	}
	if loopbackKey != "" {
		files["class/net/lo/pkey"] = &fstest.MapFile{Data: []byte(loopbackKey)}
		files["class/net/lo/address"] = &fstest.MapFile{Data: []byte("00:00:10:49:fe:80:00:00:00:00:00:00:00:01:00:00:00:00:00:02")}
	}
	return files
}

func TestSurvey(t *testing.T) {
	for _, c := range []struct {
		loopback, net string
		key           PKey
		want          string
	}{
		{want: "[mlx5_0:1 mlx5_1:1 roce0:1] in 0x0000 at 0, IP true"},
		{net: "roce0, mlx5_1:1", want: "[mlx5_1:1 roce0:1] in 0x0000"},
		{net: "lo", want: "[] in 0x0000"},
		{net: "lo", loopback: "0xffff", want: "[mlx5_1:1] in 0x0000"},
		{key: 0xa0, want: "[mlx5_1:1] in 0x00a0 at 10, IP false"},
		{key: 0x80b0, want: "[mlx5_1:1] in 0x00b0 at 3, IP false"},
		{key: 0xa0, loopback: "0x80a0", want: "[mlx5_1:1] in 0x00a0 at 10, IP true"},
		{net: "lo", loopback: "0x80a0", want: "[mlx5_1:1] in 0x00a0 at 10, IP true"},
		{loopback: "0x80a0", want: "in 0x0000"},
		{net: "lo", loopback: "0x80a0", key: 0xb0, want: "TUTTI_PKEY is 0x00b0, but TUTTI_NET=lo is in partition 0x00a0 on cn1"},
		{key: 0xc0, want: "cn1 is not in partition 0x00c0: mlx5_0:1 has 0xffff; mlx5_1:1 has 0x7fff (limited), 0x00a0 (limited), 0x00b0 (limited), 0x80a0;"},
		{key: 0xc0, net: "mlx5_1:2", want: "TUTTI_NET=mlx5_1:2 allows no active RDMA port"},
		{net: "mlx5_7", want: "its RDMA ports are [mlx5_0:1 mlx5_1:1 mlx5_1:2 roce0:1]"},
	} {
		s, err := Survey(t.Context(), tree(c.loopback), dial.Config{Name: "cn1", Net: c.net, OneMachine: true}, c.key)
		got := fmt.Sprint(err)
		if err == nil {
			if got = fmt.Sprintf("%v in %v", s.Ports, s.Partition); len(s.Ports) > 0 {
				got += fmt.Sprintf(" at %d, IP %v", s.Membership(s.Ports[0]).Index, s.IPInside)
			}
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestRoCEPrefersARoutableGIDOnThePreferredNetwork(t *testing.T) {
	port := Ports(tree(""))[3]
	for want, preferred := range map[int][]netip.Addr{3: nil, 5: {netip.MustParseAddr("10.1.0.5"), netip.MustParseAddr("10.0.0.5")}} {
		if gid, _ := port.GID(preferred); gid.Index != want {
			t.Errorf("preferring %v: got %+v, want index %d", preferred, gid, want)
		}
	}
}

func TestMembersMeetOnlyInOnePartitionWithAFullMember(t *testing.T) {
	table := Table{0x80a0, 0x00a0, 0x80b0}
	for pair, want := range map[[2]int]string{{0, 0}: "<nil>", {0, 1}: "<nil>", {1, 1}: "both limited", {0, 2}: "cn1 is in partition 0x00a0 and cn2 in 0x00b0"} {
		err := Membership{"cn1", "a:1", table, pair[0]}.Meets(Membership{"cn2", "b:1", table, pair[1]})
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%v: got %v, want %s", pair, err, want)
		}
	}
}
