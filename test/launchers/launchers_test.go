package launchers

import (
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/testbed"
)

func TestMain(m *testing.M) { testbed.ClusterMain(m) }

// A launcher starts four ranks, two on each of cn1 and cn2.
type launcher struct {
	name      string
	command   string // "mpiexec" stands for that of the library
	library   testbed.MPI
	startedBy string // as the ranks see it
}

var launchers = []launcher{
	{name: "tutti", command: "tutti run -n 4 --hosts cn1,cn2", startedBy: "tutti run"},
	{name: "own-variables", command: "tutti run -n 4 --hosts cn1,cn2 ./own-variables", startedBy: "tutti run or TUTTI_RANK"},
	{name: "master-variables", command: "tutti run -n 4 --hosts cn1,cn2 ./master-variables", startedBy: "RANK and WORLD_SIZE"},

	{"mpich4", "mpiexec -n 4 -hosts cn1:2,cn2:2", testbed.MPICH4, "PMI-1"},
	{"mpich4-port", "mpiexec -n 4 -hosts cn1:2,cn2:2 -pmi-port", testbed.MPICH4, "PMI-1"},
	{"mpich5", "mpiexec -n 4 -hosts cn1:2,cn2:2", testbed.MPICH5, "PMI-1"},
	{"impi", "mpiexec -n 4 -hosts cn1,cn2 -ppn 2 -bootstrap ssh", testbed.IntelMPI, "PMI-1"},
	{"ompi4", "mpiexec -n 4 --host cn1:2,cn2:2 -x PATH", testbed.OpenMPI4, "PMIx"},
	{"ompi5", "mpiexec -n 4 --host cn1:2,cn2:2 -x PATH", testbed.OpenMPI5, "PMIx"},

	{name: "srun-none", command: "srun -N 2 -n 4 --mpi=none", startedBy: "srun"},
	{name: "srun-pmi2", command: "srun -N 2 -n 4 --mpi=pmi2", startedBy: "PMI-2"},
	{name: "srun-pmix", command: "srun -N 2 -n 4 --mpi=pmix", startedBy: "PMIx"},
	{name: "tutti-in-salloc", command: "salloc -Q -N 2 -n 4 tutti run", startedBy: "tutti run"},
}

// scripts wrap a rank's program.
var scripts = map[string]string{
	// These two leave a rank with only what a container would be given.
	"own-variables": `exec env -i PATH="$PATH" TUTTI_JOB_KEY="$TUTTI_JOB_KEY" \
		TUTTI_RANK="$TUTTI_RANK" TUTTI_SIZE=4 TUTTI_ROOT=cn1:29400 "$@"`,
	"master-variables": `exec env -i PATH="$PATH" TUTTI_JOB_KEY="$TUTTI_JOB_KEY" \
		RANK="$TUTTI_RANK" WORLD_SIZE=4 MASTER_ADDR=cn1 MASTER_PORT=29400 "$@"`,
	// on-rank N COMMANDS PROGRAM... has one rank run the commands first.
	"on-rank": `[ "${TUTTI_RANK-${RANK-${PMIX_RANK-${PMI_RANK-${PMI_ID-$SLURM_PROCID}}}}}" = "$1" ] && eval "$2"; shift 2; exec "$@"`,
}

// cluster makes the test parallel, and gives it two hosts of its own.
func cluster(t *testing.T) *testbed.Cluster {
	t.Helper()
	t.Parallel()
	c := testbed.NewCluster(t, testbed.ClusterConfig{Hosts: 2})
	for name, text := range scripts {
		c.Write(t, name, "#!/bin/sh\n"+text+"\n")
	}
	return c
}

func slurmCluster(t *testing.T) *testbed.Cluster {
	t.Helper()
	c := cluster(t)
	c.StartSlurm(t)
	return c
}

// A trial is one case of the suite under one launcher.
type trial struct {
	*testing.T
	*testbed.Cluster
	launcher
}

func (t trial) run(program string) testbed.Result {
	t.Helper()
	return t.Head.Run(t, t.command+" "+program)
}

var suite = map[string]func(trial){
	"AllreduceOnTwoNodes": func(t trial) {
		t.run("env TUTTI_VERBOSE=1 probe").ExpectLines("4 ranks agree").
			Expect(0, `4 ranks on 2 nodes \(cn1 cn2\), started by `+t.startedBy, "modex entries=2 ")
	},
	"EachJobHasItsOwnKey": func(t trial) {
		expectKeys(t.T, 2, t.run("probe key").Expect(0).Stdout+t.run("probe key").Expect(0).Stdout)
	},
	"ChildOfARankIsAJobOfOne": func(t trial) {
		t.run("probe child").ExpectLines("4 ranks agree", "1 ranks agree", "1 ranks agree", "1 ranks agree", "1 ranks agree")
	},
	"SecondInitWorksOrSaysWhyNot": func(t trial) {
		if r := t.run("probe again"); strings.HasPrefix(t.startedBy, "PMI") {
			r.Expect(testbed.Failure, "can call Init only once")
		} else {
			r.ExpectLines("4 ranks agree", "4 ranks agree")
		}
	},
	"DoctorTestsThePaths": func(t trial) {
		t.run("tutti doctor").Expect(0, "4 ranks, started by "+t.startedBy, `^cn1 +cn2 +ok `, `^cn2 +cn1 +ok `, "No problem found on 2 node")
	},
	"AbortEndsRanksOutsideAnyCall": func(t trial) {
		t.run("probe abort sleep").Expect(testbed.Failure, "rank 3 on cn2.* aborted the job: the probe gives up")
	},
	"RankThatNeverComesIsNamed": func(t trial) {
		t.run(`env TUTTI_START_TIMEOUT=2s ./on-rank 2 'exec sleep 1000' probe`).Expect(testbed.Failure, "waited 2s for rank 2;")
	},
	"SettingsThatDisagreeAreNamed": func(t trial) {
		t.run(`./on-rank 3 'export TUTTI_SINGLE_COPY=off' probe`).Expect(testbed.Failure, `TUTTI_SINGLE_COPY is "auto" on rank 0 but "off" on rank 3`)
	},
}

func TestEveryLauncher(t *testing.T) {
	t.Parallel()
	for _, l := range launchers {
		t.Run(l.name, func(t *testing.T) {
			c := cluster(t)
			if l.library != (testbed.MPI{}) {
				l.command = strings.Replace(l.command, "mpiexec", l.library.Mpiexec(t), 1)
			} else if !strings.HasPrefix(l.command, "tutti") {
				c.StartSlurm(t)
			}
			for name, body := range suite {
				t.Run(name, func(t *testing.T) {
					body(trial{t, c, l})
					c.AwaitNone(t, "probe", "sleep")
				})
			}
		})
	}
}

// expectKeys takes what the probes of some jobs of four ranks have printed for their keys.
func expectKeys(t *testing.T, jobs int, output string) {
	t.Helper()
	holders := map[string]int{}
	for _, key := range strings.Fields(output) {
		holders[key]++
	}
	for _, ranks := range holders {
		if ranks == 4 {
			jobs--
		}
	}
	if jobs != 0 {
		t.Errorf("each job should have one key, and each key one job:\n%s", output)
	}
}
