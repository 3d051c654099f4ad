package testbed

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// An MPI is a library that .ci/install-tools installs, with its launcher.
type MPI struct {
	Name   string
	debian string // the suffix of its commands, if it is Debian's
	conda  string // or else its directory among the tools
	flags  string // for the launcher
}

const (
	openMPIFlags = "--allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 --mca btl self,"
	hydraFlags   = "-launcher fork -hosts 127.0.0.1 -localhost 127.0.0.1 -genv UCX_TLS sm,self -genv UCX_LOG_LEVEL error"
)

// The libraries.
var (
	OpenMPI4    = MPI{Name: "ompi4", debian: "openmpi", flags: openMPIFlags + "vader --mca oob_tcp_if_include lo"}
	OpenMPI5    = MPI{Name: "ompi5", conda: "ompi5", flags: openMPIFlags + "sm"}
	MPICH4      = MPI{Name: "mpich4", debian: "mpich", flags: hydraFlags}
	MPICH5      = MPI{Name: "mpich5", conda: "mpich5", flags: hydraFlags}
	StandardABI = MPI{Name: "abi", conda: "mpich5", flags: hydraFlags}
	MVAPICH4    = MPI{Name: "mvapich4", conda: "mvapich", flags: hydraFlags}
	IntelMPI    = MPI{Name: "impi", conda: "impi", flags: "-bootstrap fork -localhost 127.0.0.1 -genv I_MPI_FABRICS shm " +
		"-genv I_MPI_WAIT_MODE 1 -genv I_MPI_THREAD_YIELD 1 -genv I_MPI_SPIN_COUNT 1"}
)

func (m MPI) prefix(t testing.TB) string {
	t.Helper()
	cache, _ := os.UserCacheDir() // without one, the directory is missing
	prefix := filepath.Join(cmp.Or(os.Getenv("TOOLS"), filepath.Join(cache, "tutti/tools")), m.conda)
	_, err := os.Stat(filepath.Join(prefix, "bin/mpiexec"))
	Need(t, m.Name+", which make tools installs", err)
	return prefix
}

// Launcher returns the command that starts so many ranks on this machine. It belongs in an [Isolated] namespace.
func (m MPI) Launcher(t testing.TB, ranks int) []string {
	t.Helper()
	flags := append([]string{"-n", strconv.Itoa(ranks)}, strings.Fields(m.flags)...)
	if m.debian != "" {
		Programs(t, "mpiexec."+m.debian)
		return slices.Insert(flags, 0, "mpiexec."+m.debian)
	}
	if m == IntelMPI {
		flags = append(flags, "-genv", "I_MPI_ROOT", m.prefix(t))
	}
	return slices.Insert(flags, 0, filepath.Join(m.prefix(t), "bin/mpiexec"))
}

// CFlags returns what a C compiler needs, after the sources, to build against the library.
func (m MPI) CFlags(t testing.TB) []string {
	t.Helper()
	if m.debian != "" {
		return packageFlags(t, "--cflags", "--libs", strings.Replace(m.debian, "openmpi", "ompi-c", 1))
	}
	lib := filepath.Join(m.prefix(t), "lib")
	link := []string{"-L" + lib, "-Wl,-rpath," + lib, "-Wl,--allow-shlib-undefined"}
	switch m {
	case IntelMPI: // comes without headers
		return slices.Concat(packageFlags(t, "--cflags", "mpich"), link, []string{"-lmpi"})
	case StandardABI:
		return append(link, "-isystem", lib+"/../include", "-DMPI_ABI", "-lmpi_abi")
	}
	return append(link, "-isystem", lib+"/../include", "-lmpi")
}

func packageFlags(t testing.TB, args ...string) []string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "pkg-config", args...).Output()
	Need(t, "pkg-config and "+args[len(args)-1], err)
	return strings.Fields(string(out))
}

// Fortran returns the compiler for one of Debian's libraries.
func (m MPI) Fortran(t testing.TB) string {
	t.Helper()
	Programs(t, "gfortran", "mpifort."+m.debian)
	return "mpifort." + m.debian
}

// ComponentPath returns the variable that makes Debian's Open MPI look for components in dir too.
func (m MPI) ComponentPath(t testing.TB, dir string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "ompi_info", "--parsable", "--path", "pkglibdir").Output()
	Need(t, m.Name, err)
	return "OMPI_MCA_mca_base_component_path=" + dir + ":" + strings.TrimSpace(strings.TrimPrefix(string(out), "path:pkglibdir:"))
}
