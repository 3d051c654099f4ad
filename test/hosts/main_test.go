package hosts

import (
	"testing"

	"github.com/tutti/tutti/internal/testbed"
)

func TestMain(m *testing.M) { testbed.ClusterMain(m) }

// cluster makes the test parallel, and gives it so many hosts of its own.
func cluster(t *testing.T, hosts int) *testbed.Cluster {
	t.Helper()
	t.Parallel()
	return testbed.NewCluster(t, testbed.ClusterConfig{Hosts: hosts})
}

// awaitClean returns when nothing of a job is left.
func awaitClean(t *testing.T, c *testbed.Cluster) {
	t.Helper()
	c.AwaitNone(t, "probe", "sleep", "job-agent", "job-keeper")
}
