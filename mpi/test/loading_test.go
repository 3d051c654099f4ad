package test

import (
	"path/filepath"
	"strings"
	"testing"
)

var (
	command = filepath.Join(build, "bin/tutti")
	preload = "LD_PRELOAD=" + filepath.Join(build, "lib/libtutti-mpi.so")
)

func TestPlainPreloadReachesTheLauncherToo(t *testing.T) {
	t.Parallel()
	under(t, []host{ompi4, mpich4}, func(t *testing.T, h host) {
		h.run(t, job{without: true, env: []string{preload}, before: "true"}, h.program(t, "comms"), "sums").servedAll(t, "allreduce")
	})
}

func TestThePreloadAloneStartsNoRuntime(t *testing.T) {
	t.Parallel()
	needLibraries(t)
	out := execute(t, false, nil, command, "mpi", "cat", "/proc/self/maps", "/proc/self/status")
	if out.says(t, "libtutti-mpi.so", "Threads:\t1\n"); strings.Contains(out.stdout, "libtutti-engine.so") {
		t.Error("a program that never calls MPI_Init has loaded the engine")
	}
}

func TestAnMPIThatIsLoadedLate(t *testing.T) {
	t.Parallel()
	loader := compile(t, "loader", append(cc, "loader.c")...)
	under(t, allHosts, func(t *testing.T, h host) {
		h.run(t, job{}, loader, h.library(t, "comms"), "sums").servedAll(t, "allreduce")
	})
}

func TestProfilersSeeEveryCall(t *testing.T) {
	t.Parallel()
	under(t, []host{ompi4, mpich4}, func(t *testing.T, h host) {
		profiler := h.library(t, "profiler")
		for _, j := range []job{
			{before: "export LD_PRELOAD=" + profiler},
			{before: "export " + strings.Replace(preload, "=", "="+profiler+":", 1), without: true},
		} {
			h.run(t, j, h.program(t, "comms"), "sums").says(t, "the profiler saw 1 allreduce", "allreduce served=1 passed=0")
		}
	})
}

func TestAnUnknownMPIIsLeftAlone(t *testing.T) {
	t.Parallel()
	needLibraries(t)
	library := compile(t, "libserial.so", append(cc, "-shared", "-fPIC", "-DLIBRARY", "unknown_mpi.c")...)
	program := compile(t, "serial", append(cc, "unknown_mpi.c", library)...)
	execute(t, false, nil, command, "mpi", program).saysOnce(t, "libserial.so) has neither", "runs all calls itself")
}

func TestAGoProgramIsLeftAlone(t *testing.T) {
	t.Parallel()
	under(t, bothWays, func(t *testing.T, h host) {
		flags := strings.Join(h.CFlags(t), " ")
		program := compile(t, "goprogram."+h.Name, "sh", "-c", `CGO_CFLAGS=$0 CGO_LDFLAGS=$0 go build -buildvcs=false "$@" ./goprogram`, flags)
		out := h.run(t, job{}, program)
		out.saysOnce(t, "this is a Go program")
		out.says(t, "2 ranks")
	})
}

func TestTuttiOnSomeRanksOnlyIsATimedError(t *testing.T) {
	t.Parallel()
	under(t, []host{ompi4, mpich4}, func(t *testing.T, h host) {
		j := job{without: true, fails: true, env: []string{"TUTTI_START_TIMEOUT=0.3"}, before: "[ $RANK = 0 ] || export " + preload}
		h.run(t, j, h.program(t, "comms"), "sums").says(t, "rank 1 has waited 0.3s in MPI_Init", "every rank needs it")
	})
}

func TestOpenMPIListsTheComponentAndObeysItsPriority(t *testing.T) {
	t.Parallel()
	needLibraries(t)
	path := ompi4.ComponentPath(t, filepath.Join(build, "lib/openmpi"))
	execute(t, false, []string{path}, "ompi_info", "--param", "coll", "tutti", "--level", "9").says(t, "MCA coll: tutti", "coll_tutti_priority")
	for _, priority := range []string{"0", "1"} {
		out := component.run(t, job{env: []string{"OMPI_MCA_coll_tutti_priority=" + priority}}, component.program(t, "comms"), "sums")
		if served, _ := out.calls("allreduce"); served != 0 {
			t.Errorf("at priority %s, Tutti served %d calls", priority, served)
		}
	}
	ompi4.run(t, job{env: []string{path}}, ompi4.program(t, "comms"), "sums").saysOnce(t, "allreduce served=")
}

func TestLargeCountFormsWorkUnderEveryHost(t *testing.T) {
	t.Parallel()
	under(t, []host{ompi4, ompi5, mpich4}, func(t *testing.T, h host) {
		h.run(t, job{ranks: 3, env: []string{"TUTTI_SERVE=none"}}, h.program(t, "large"), "all_forms").says(t, "alltoallw served=0 passed=6")
	})
	ompi4.run(t, job{ranks: 3}, ompi4.program(t, "large"), "all_forms").says(t, "alltoallw served=2 passed=4")
	ompi4.run(t, job{env: []string{"TUTTI_SERVE=none"}}, ompi4.program(t, "large"), "too_many")
}

func TestAnMPIProgramMayUseTheCAPIToo(t *testing.T) {
	t.Parallel()
	j := job{env: []string{"LIBRARY=" + filepath.Join(build, "lib/libtutti.so")}}
	mpich4.run(t, j, mpich4.program(t, "comms"), "both_libraries").says(t, "allreduce served=2 passed=0")
}
