package testbed

import (
	"path/filepath"
	"strings"
	"testing"
)

// Mpiexec returns the library's launcher for a script on a [Cluster], with no flag that says what to start or where.
func (m MPI) Mpiexec(t testing.TB) string {
	t.Helper()
	program := m.Launcher(t, 1)[0]
	switch {
	case strings.HasPrefix(m.flags, openMPIFlags):
		return program + " --allow-run-as-root --oversubscribe --bind-to none"
	case m == IntelMPI:
		return "env I_MPI_ROOT=" + filepath.Dir(filepath.Dir(program)) + " " + program
	}
	return program
}
