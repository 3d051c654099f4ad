package rdma

import (
	"fmt"
	"testing"
	"testing/fstest"
)

func TestRanksTakeTheNearestPortsInRuns(t *testing.T) {
	s := &Site{Ports: []Port{
		{Device: "mlx5_0", Gbits: 200}, {Device: "mlx5_1", Gbits: 200}, {Device: "mlx5_2", Gbits: 200, NUMA: 1},
		{Device: "mlx5_3", Gbits: 25, NUMA: 1}, {Device: "hfi1_0", Gbits: 200, NUMA: 1},
	}}
	for want, domains := range map[string][]int{
		"0×2 0×2 1×2 1×2 2×2 2×2 ": {0, 0, 0, 0, 1, 1},
		"2×1 0×1 ":                 {1, 0},
		"0×2 0×2 1×1 2×1 ":         {-1, -1, 2, 3},
	} {
		got := ""
		for rank := range domains {
			own, sharers := s.Spread(domains, rank)
			if got += fmt.Sprintf("%s×%d ", own.Ports[0].Device[5:], sharers); len(own.Ports) != len(s.Ports) {
				t.Errorf("rank %d has only %v to fall back on", rank, own.Ports)
			}
		}
		if got != want {
			t.Errorf("domains %v: got %s, want %s", domains, got, want)
		}
	}
}

func TestPortWithoutItsFileIsDropped(t *testing.T) {
	s := &Site{Ports: []Port{{Device: "mlx5_0", File: "uverbs0"}, {Device: "mlx5_1", File: "uverbs1"}}}
	if s.DropUnopenable(fstest.MapFS{}); len(s.Ports) != 2 {
		t.Errorf("with no file at all, %v are left to say so", s.Ports)
	}
	if s.DropUnopenable(fstest.MapFS{"uverbs1": {}}); len(s.Ports) != 1 || s.Ports[0].Device != "mlx5_1" {
		t.Errorf("got %v", s.Ports)
	}
}
