package sim

import (
	"testing"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/internal/rules"
	"github.com/tutti/tutti/internal/topo"
)

// large has nodes of 2 sockets × 4 domains × 4 caches × 8 ranks.
func large(t *testing.T, nodes int, forced string) Cluster {
	t.Helper()
	list, err := rules.Force(forced)
	if err != nil {
		t.Fatal(err)
	}
	book, err := rules.New(list)
	if err != nil {
		t.Fatal(err)
	}
	return Cluster{ranks.Even(256*nodes, nodes), func(i int) topo.Domain {
		return topo.Domain{Socket: int32(i / 128), NUMA: int32(i / 32), Cache: int32(i / 8)}
	}, &book.Tables}
}

func TestALargeNodeKeepsItsTrafficNear(t *testing.T) {
	node := large(t, 1, "")
	count := func(kind coll.Kind, bytes int) Traffic {
		return node.Plan(plan.Query{Kind: kind, Ranks: 256, Bytes: bytes}).Traffic()
	}
	if barrier := count(coll.Barrier, 0); barrier.MostPeers > 32 {
		t.Errorf("barrier: %+v", barrier)
	}
	for _, kind := range []coll.Kind{coll.Bcast, coll.Reduce, coll.Allreduce} {
		t.Run(kind.String(), func(t *testing.T) {
			t.Parallel()
			before := count(kind, 1)
			for bytes := 8; bytes < 4<<20; bytes += bytes / 8 { // what holds for 12 % more holds for 1 %
				now := count(kind, bytes)
				if now.MostPeers > 32 || now.Reads >= 3*before.Reads {
					t.Errorf("%d B: %+v, after %+v", bytes, now, before)
				}
				before = now
			}
		})
	}
	const mib = 1 << 20
	long := count(coll.Allreduce, mib)
	if t.Logf("an allreduce of 1 MiB: %+v", long); long.LeastPiece < 4<<10 || long.BetweenSockets > 2*mib {
		t.Error("its pieces are too short, or too much crosses the sockets")
	}
}

func TestEveryPlanHasAPrice(t *testing.T) {
	for nodes := 1; nodes <= 2; nodes++ {
		cluster := large(t, 1, "")
		cluster.Layout = ranks.Even(20*nodes, nodes)
		for kind := range plan.Kinds {
			price := func(size int) float64 {
				return cluster.Plan(rules.Call(kind, cluster.Layout.Size, size)).Price(ethernet)
			}
			short, long := price(8), price(1<<18)
			if sized := rules.Call(kind, 2, 1).Bytes > 0; short < float64(nodes-1)*ethernet.Latency || short <= 0 || sized && long < 2*short {
				t.Errorf("%v on %d nodes: %v µs for 8 B, and %v for 256 KiB", kind, nodes, short, long)
			}
		}
	}
}

func TestSlicesBeatATreeOnlyInLongCalls(t *testing.T) {
	price := func(algorithm string, bytes int) float64 {
		return large(t, 1, "allreduce="+algorithm).Plan(plan.Query{Kind: coll.Allreduce, Ranks: 256, Bytes: bytes}).Price(ethernet)
	}
	if tree, sliced := price("shm_tree", 128<<10), price("shm_sliced", 128<<10); sliced > tree/2 {
		t.Errorf("for 128 KiB a tree takes %v µs, and slices %v", tree, sliced)
	}
	if tree, sliced := price("shm_tree", 64), price("shm_sliced", 64); tree > sliced {
		t.Errorf("for 64 B a tree takes %v µs, and slices %v", tree, sliced)
	}
}
