package test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/tutti/tutti/internal/testbed"
)

// withPorts starts three hosts, each with a made-up InfiniBand port that has some keys. There is no device behind it.
func withPorts(t *testing.T, keys [3][]int, env ...string) []*process {
	t.Helper()
	j := job{size: len(keys), main: everything, env: env, before: func(rank int) error {
		//nolint:usetesting // this runs in the rank
		return errors.Join(os.Setenv("TUTTI_NODE", strconv.Itoa(rank)), os.Setenv("TUTTI_HOST", fmt.Sprint("cn", rank)))
	}, each: func(rank int) {
		testbed.Tmpfs(t, 1<<20, "/sys/class")
		files := map[string]string{"state": "4: ACTIVE", "link_layer": "InfiniBand", "gids/0": "fe80::2:c903:0:1"}
		for i, key := range keys[rank] {
			files[fmt.Sprint("pkeys/", i)] = fmt.Sprintf("0x%04x", key)
		}
		for name, text := range files {
			if keys[rank] != nil {
				path := filepath.Join("/sys/class/infiniband/mlx5_0/ports/1", name)
				check(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text+"\n"), 0o644)))
			}
		}
	}}
	return j.start(t)
}

// A job on an InfiniBand partition hung in silence, and nobody could tell which network it used.
func TestJobOnAPartitionNeverHangsInSilence(t *testing.T) {
	full, limited := []int{0xffff, 0, 0x80a0}, []int{0xffff, 0x00a0}
	for name, c := range map[string]struct {
		keys  [3][]int
		words []string
	}{
		"missing key": {[3][]int{full, full, {0x7fff, 0x80b0}}, []string{"cn2 is not in partition 0x00a0: mlx5_0:1 has 0x7fff (limited), 0x80b0"}},
		"no device":   {[3][]int{full, nil, full}, []string{"cn1 cannot join partition 0x00a0: there is no RDMA device"}},
		"two limited members": {[3][]int{limited, full, limited}, []string{
			"cn0 and cn2 are both limited members of partition 0x00a0", "mlx5_0:1 on cn2 has 0xffff, 0x00a0 (limited)",
		}},
		"no way out": {[3][]int{full, limited, full}, []string{"verbs cannot start on cn0", "tcp would leave the partition"}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, rank := range withPorts(t, c.keys, "TUTTI_PKEY=0x80a0") {
				rank.exits(t, promptly, 1, c.words...)
			}
		})
	}
}

func TestTCPBesideAnActivePortIsExplained(t *testing.T) {
	ranks := withPorts(t, [3][]int{nil, {0xffff}, nil}, "FI_PROVIDER=tcp", "UCX_TLS=ib")
	succeed(t, ranks...)
	wantWords(t, ranks[0].stderr(), "warning: using tcp, because verbs cannot start on cn0 (rank 0): there is no RDMA device")
}

func TestMachineWithoutAFabricPrintsNothing(t *testing.T) {
	ranks := withPorts(t, [3][]int{})
	if succeed(t, ranks...); ranks[0].stderr() != "" {
		t.Error(ranks[0].stderr())
	}
}
