package launchers

import (
	"strings"
	"testing"
	"time"

	"github.com/tutti/tutti/internal/testbed"
)

const (
	aKey     = "TUTTI_JOB_KEY=0123456789abcdef "
	byMaster = aKey + "WORLD_SIZE=2 MASTER_ADDR=cn1 MASTER_PORT=29400 "
	byRoot   = aKey + "TUTTI_ROOT=cn1:29400 "
)

func TestRanksMayStartInAnyOrder(t *testing.T) {
	c := cluster(t)
	// In Kubernetes, the name of rank 0 does not even resolve until it is there.
	c.Hosts[1].Do(t, "grep -v cn1 /etc/hosts >/run/hosts && mount --bind /run/hosts /etc/hosts")
	early := c.Hosts[1].Start(t, byMaster+"RANK=1 probe")
	time.Sleep(time.Second)
	late := c.Hosts[0].Start(t, byMaster+"RANK=0 probe")
	c.Hosts[1].Do(t, "cat etc/hosts >/run/hosts")
	late.Wait().ExpectLines("2 ranks agree")
	early.Wait().Expect(0)
}

func TestMasterPortMayBelongToAnotherLibrary(t *testing.T) {
	c := cluster(t)
	c.Hosts[0].Do(t, `"$(command -v sshd)" -f ~/sshd_config -p 29400 -o PidFile=/run/other && until [ -e /run/other ]; do sleep 0.02; done`)
	other := c.Hosts[1].Start(t, byMaster+"RANK=1 probe")
	c.Hosts[0].Run(t, byMaster+"RANK=0 probe").ExpectLines("2 ranks agree")
	other.Wait().Expect(0)
}

func TestBadStartIsExplainedToBothRanks(t *testing.T) {
	c := cluster(t)
	for _, bad := range []struct{ first, second, want string }{
		{"TUTTI_RANK=0 TUTTI_SIZE=2", "TUTTI_RANK=1 TUTTI_SIZE=3", `TUTTI_SIZE is "2" on rank 0 but "3" on rank 1`},
		{"TUTTI_RANK=0 TUTTI_SIZE=2", "TUTTI_RANK=0 TUTTI_SIZE=2", "two processes are rank 0"},
		{"TUTTI_RANK=0 TUTTI_SIZE=2 TUTTI_START_TIMEOUT=1s", "TUTTI_RANK=1 TUTTI_SIZE=2 TUTTI_START_TIMEOUT=1s TUTTI_JOB_KEY=fedcba9876543210",
			"waited 1s for rank .*TUTTI_JOB_KEY the same"},
	} {
		t.Run("", func(t *testing.T) {
			first := c.Hosts[0].Start(t, byRoot+bad.first+" probe")
			c.Hosts[1].Run(t, byRoot+bad.second+" probe").Expect(1, bad.want)
			first.Wait().Expect(1, bad.want)
		})
	}
}

func TestLauncherThatCannotBeUsedNeverMakesJobsOfOne(t *testing.T) {
	c := cluster(t)
	hydra, openMPI := testbed.MPICH4.Mpiexec(t)+" -n 2 ", testbed.OpenMPI4.Mpiexec(t)+" -n 2 "
	for script, want := range map[string]string{
		hydra + `bash -c 'exec {PMI_FD}>&- probe'`:                                         "PMI_FD=.* is not a socket",
		hydra + "env -u PMI_FD probe":                                                      "PMI_SIZE=2 comes from a launcher that offers neither",
		openMPI + "env -u PMIX_NAMESPACE probe":                                            "OMPI_COMM_WORLD_SIZE=2 comes from a launcher that offers neither",
		openMPI + `sh -c 'unset $(env | grep -o ^PMIX_SERVER_URI[0-9]*); exec probe'`:      "the launcher offers PMIx, but",
		"mkdir lib && : >lib/libpmix.so.2 && " + openMPI + "env LD_LIBRARY_PATH=lib probe": "the launcher offers PMIx, but: .*libpmix.so.2",
	} {
		t.Run("", func(t *testing.T) {
			if r := c.Head.Run(t, script).Expect(testbed.Failure, want); strings.Contains(r.Stdout, "agree") {
				t.Error(r)
			}
		})
	}
}
