package torch

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tutti/tutti/internal/testbed"
)

var checkout, _ = filepath.Abs("../..")

func TestMain(m *testing.M) { testbed.ClusterMain(m) }

// python builds the package, and returns an interpreter that has PyTorch.
func python(t testing.TB) string {
	t.Helper()
	if testbed.Race {
		t.Skip("the race detector sees nothing of these programs")
	}
	testbed.Programs(t, "make", "cc")
	interpreter := filepath.Join(testbed.Tool(t, "torch"), "bin/python")
	if out, err := exec.CommandContext(t.Context(), "make", "-C", checkout, "python", "build/bin/tutti").CombinedOutput(); err != nil {
		t.Fatalf("make: %v\n%s", err, out)
	}
	return interpreter
}

func TestPython(t *testing.T) {
	testbed.Slow(t)
	cmd := testbed.Isolated(t.Context(), t, python(t), "-B", "-m", "pytest", "--quiet", "--tb=short")
	cmd.Dir = checkout
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

// torchrun runs a script on each of two hosts, and returns the first's result.
func torchrun(t testing.TB, c *testbed.Cluster, ranksPerHost int, script string) testbed.Result {
	t.Helper()
	interpreter := python(t)
	var started []*testbed.Script
	for i, host := range c.Hosts {
		started = append(started, host.Start(t, fmt.Sprintf("PYTHONPATH=%s/build/python GLOO_SOCKET_IFNAME=eth0 OMP_NUM_THREADS=1 "+
			"%s -m torch.distributed.run --nnodes 2 --node-rank %d --nproc-per-node %d --master-addr cn1 %s",
			checkout, interpreter, i, ranksPerHost, script)))
	}
	started[1].Wait().Expect(0)
	return started[0].Wait().Expect(0)
}

func TestTorchrunOnTwoHosts(t *testing.T) {
	testbed.Slow(t)
	c := testbed.NewCluster(t, testbed.ClusterConfig{Hosts: 2})
	c.Write(t, "job.py", `
import torch, torch.distributed as dist, tutti.torch
dist.init_process_group("tutti")
rank = dist.get_rank()
across = [dist.new_group([first, first + 2]) for first in (0, 1)][rank % 2]
dist.all_reduce(everyone := torch.full((1_000_000,), 10**rank))
dist.all_reduce(pair := torch.tensor(10**rank), group=across)
sent = dist.isend(torch.tensor(rank), (rank + 2) % 4)
dist.recv(source := torch.tensor(-1))
sent.wait()
print(f"rank {rank}: {everyone.unique().tolist()} {pair} {source}\n", end="")
dist.destroy_process_group()
`)
	torchrun(t, c, 2, "job.py").Expect(0, `^rank 0: \[1111\] 101 2$`, `^rank 1: \[1111\] 1010 3$`)
}

// BenchmarkTwoHosts prints what python/bench/race.py finds with one rank on each.
func BenchmarkTwoHosts(b *testing.B) {
	c := testbed.NewCluster(b, testbed.ClusterConfig{Hosts: 2})
	for b.Loop() {
		fmt.Print(torchrun(b, c, 1, checkout+"/python/bench/race.py").Stdout)
	}
}
