package launchers

import (
	"fmt"
	"slices"
	"testing"

	"github.com/tutti/tutti/internal/testbed"
)

func TestInnermostLauncherCounts(t *testing.T) {
	c := slurmCluster(t)
	const allocation = "salloc -Q -N 2 -n 4 "
	hydra, openMPI := testbed.MPICH4.Mpiexec(t), testbed.OpenMPI4.Mpiexec(t)
	for _, nest := range []struct {
		launchers   string
		jobs, ranks int
	}{
		{allocation, 1, 1},
		{allocation + "tutti run -n 3", 1, 3},
		{allocation + hydra, 1, 4},
		{allocation + testbed.MPICH5.Mpiexec(t), 1, 4},
		{allocation + testbed.IntelMPI.Mpiexec(t), 1, 4},
		{allocation + openMPI, 1, 4},
		{allocation + testbed.OpenMPI5.Mpiexec(t), 1, 4},
		{allocation + hydra + " -n 1", 1, 1},
		{"srun -N 2 -n 2 --mpi=none tutti run -n 3", 2, 3},
		{"srun -N 2 -n 2 --mpi=pmi2 tutti run -n 3", 2, 3},
		{"srun -N 2 -n 2 --mpi=pmix tutti run -n 3", 2, 3},
		{hydra + " -n 2 tutti run -n 3", 2, 3},
		{openMPI + " -n 2 tutti run -n 3", 2, 3},
		{"tutti run --hosts cn1,cn2 tutti run -n 3", 2, 3},
		{"tutti run --hosts cn1,cn2 " + hydra + " -n 3", 2, 3},
		{"tutti run --hosts cn1,cn2 " + openMPI + " -n 3", 2, 3},
		{"tutti run --hosts cn1,cn2 srun -N 2 -n 3 --mpi=none", 2, 3},
		// An interactive shell is a step of one task, and passes its variables on.
		{allocation + "srun -N 1 -n 1 --mpi=pmi2 srun -N 2 -n 3 --overlap --mpi=none", 1, 3},
		{allocation + "srun -N 1 -n 1 --mpi=pmix srun -N 2 -n 3 --overlap --mpi=none", 1, 3},
		{allocation + "srun -N 1 -n 1 --mpi=pmix srun -N 2 -n 3 --overlap --mpi=pmi2", 1, 3},
		{allocation + "srun -N 1 -n 1 --mpi=pmi2 " + hydra + " -launcher fork -hosts localhost -n 3", 1, 3},
		{allocation + "srun -N 1 -n 1 --mpi=pmix " + hydra + " -launcher fork -hosts localhost -n 3", 1, 3},
		{allocation + "srun -N 1 -n 1 --mpi=pmi2 env SLURM_OVERLAP=1 " + hydra + " -hosts cn1,cn2 -n 3", 1, 3},
		// A container hides who has started it.
		{allocation + "tutti run unshare --pid --fork --mount-proc", 1, 4},
		// A wrapper gives the launcher's numbers other names.
		{`srun -N 2 -n 3 sh -c 'RANK=$SLURM_PROCID WORLD_SIZE=3 MASTER_ADDR=cn1 MASTER_PORT=29400 exec $0'`, 1, 3},
		{hydra + ` -n 3 sh -c 'RANK=$PMI_RANK WORLD_SIZE=3 MASTER_ADDR=localhost MASTER_PORT=29400 exec $0'`, 1, 3},
	} {
		t.Run("", func(t *testing.T) {
			c.Head.Run(t, nest.launchers+" probe").ExpectLines(slices.Repeat([]string{fmt.Sprint(nest.ranks, " ranks agree")}, nest.jobs)...)
		})
	}
}
