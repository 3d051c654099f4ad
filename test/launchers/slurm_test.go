package launchers

import (
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/testbed"
)

// batch runs a script as a job of four tasks on two nodes, and returns its output. It does not use sbatch --wait,
// which looks only every few seconds.
func batch(t *testing.T, c *testbed.Cluster, script string) testbed.Result {
	t.Helper()
	c.Write(t, "script", "#!/bin/sh\n"+script+"\n")
	return c.Head.Run(t, `sbatch -N 2 -n 4 --requeue --open-mode=append -o out script >/dev/null &&
		while [ "$(squeue --noheader)" ]; do sleep 0.2; done; cat out`)
}

func TestBatchScriptIsNoRankButWhatItLaunchesIs(t *testing.T) {
	batch(t, slurmCluster(t), `probe; srun -n 3 probe; TUTTI_VERBOSE=1 tutti run probe`).
		Expect(0, `\A1 ranks agree\n3 ranks agree\n.*4 ranks on 2 nodes \(cn1 cn2\).*\n4 ranks agree\n\z`)
}

func TestBatchJobThatAStepSubmitsIsNoStep(t *testing.T) {
	c := slurmCluster(t)
	c.Write(t, "script", "#!/bin/sh\nprobe; srun -n 3 probe; TUTTI_VERBOSE=1 exec tutti run probe\n")
	c.Head.Run(t, `srun -N 1 -n 2 sh -c '[ $SLURM_PROCID = 1 ] || sbatch -N 2 -n 4 -o out script' >/dev/null &&
		while [ "$(squeue --noheader)" ]; do sleep 0.2; done; cat out`).
		Expect(0, `\A1 ranks agree\n3 ranks agree\n.*4 ranks on 2 nodes \(cn1 cn2\).*\n4 ranks agree\n\z`)
}

func TestEachStepAndEachRunOfARequeuedJobHasItsOwnKey(t *testing.T) {
	c := slurmCluster(t)
	batch(t, c, `srun --overlap probe key >>keys & srun --overlap probe key >>keys; wait
		[ "$SLURM_RESTART_COUNT" ] || { scontrol requeue $SLURM_JOB_ID; sleep 100; }`).Expect(0)
	expectKeys(t, 4, c.Head.Do(t, "cat keys"))
	c.Head.Run(t, "stat -c %a .config/tutti/secret").ExpectLines("600")
}

func TestTasksThatAreDealtOutUnevenlyFindTheirNodes(t *testing.T) {
	c := slurmCluster(t)
	c.Write(t, "order", "cn2\ncn1\ncn2\ncn2\ncn1\n")
	for _, plugin := range []string{"none", "pmi2", "pmix"} {
		for _, srun := range []string{"srun -N 2 -m cyclic", "SLURM_HOSTFILE=order srun -m arbitrary"} {
			c.Head.Run(t, "TUTTI_VERBOSE=1 "+srun+" -n 5 --mpi="+plugin+" probe").ExpectLines("5 ranks agree").Expect(0, "on 2 nodes")
		}
	}
}

func TestPlainSrunWithoutASharedHomeAsksForAKey(t *testing.T) {
	c := slurmCluster(t)
	const srun = " srun -N 2 -n 2 --mpi=none probe"
	c.Head.Run(t, "HOME=/dev/null"+srun).Expect(testbed.Failure, "export TUTTI_JOB_KEY=")
	c.Head.Run(t, "HOME=/run TUTTI_START_TIMEOUT=1s"+srun).Expect(testbed.Failure, "if the nodes share no home directory, set TUTTI_JOB_KEY")
	c.Head.Run(t, "HOME=/run TUTTI_JOB_KEY=0123456789abcdef"+srun).ExpectLines("2 ranks agree")
}

func TestAgentsInAnAllocationNeedNoSSH(t *testing.T) {
	c := slurmCluster(t)
	for _, h := range c.Hosts {
		h.Drop(t, "tcp dport 22")
	}
	const run = "salloc -Q -N 2 --ntasks-per-node 2 -c 2 tutti run "
	c.Head.Run(t, run+`sh -c 'echo $TUTTI_RANK $(uname -n)'`).ExpectLines("0 cn1", "1 cn1", "2 cn2", "3 cn2")
	c.Head.Do(t, `head -c 1000000 "$(command -v tutti)" >data && `+run+"cat <data | cmp - data")
	c.Head.Run(t, `cp "$(command -v tutti)" /run && `+strings.Replace(run, "tutti", "/run/tutti", 1)+"true").
		Expect(testbed.Failure, "on cn1: /run/tutti cannot be run there")
}
