package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/testbed"
)

var collectives = strings.Fields(`barrier bcast reduce allreduce reduce_scatter_block reduce_scatter scan exscan
	gather gatherv scatter scatterv allgather allgatherv alltoall alltoallv alltoallw`)

func TestEveryCollectiveIsServedAndRight(t *testing.T) {
	t.Parallel()
	under(t, allHosts, func(t *testing.T, h host) {
		for _, ranks := range []int{2, 3} {
			h.run(t, job{ranks: ranks}, h.program(t, "collectives"), "every_collective").servedAll(t, collectives...)
		}
	})
}

// These are the calls that mpi/api/stepper.c makes through eager buffers. Where ranks outnumber CPUs, one that has
// run ahead of its readers goes on in Go.
func TestRepeatedShortCallsAreRight(t *testing.T) {
	t.Parallel()
	for _, ranks := range []int{2, 3, 4, 5, 8, 9, 16} {
		t.Run(fmt.Sprint(ranks), func(t *testing.T) {
			component.run(t, job{ranks: ranks}, component.program(t, "collectives"), "repeated_short_calls").servedAll(t, collectives...)
		})
	}
}

func TestStatsCountAnAlltoallvByItsLongestBlock(t *testing.T) {
	t.Parallel()
	under(t, bothWays, func(t *testing.T, h host) {
		h.run(t, job{}, h.program(t, "comms"), "uneven_exchange").says(t, "alltoallv served=1 passed=0 bytes=12 sizes=16:1")
	})
}

func TestEveryTypeAndOperationIsServedAndRight(t *testing.T) {
	t.Parallel()
	under(t, allHosts, func(t *testing.T, h host) {
		h.run(t, job{ranks: 3}, h.program(t, "types"), "every_type").servedAll(t, "allreduce", "bcast")
	})
}

func TestCollectivesAcrossNodes(t *testing.T) {
	t.Parallel()
	for transport, hosts := range map[string][]host{"host": allHosts, "shm,tcp": {ompi4}} {
		under(t, hosts, func(t *testing.T, h host) {
			j := job{ranks: 3, before: "export TUTTI_NODE=$((RANK % 2))", env: []string{"TUTTI_VERBOSE=1", "TUTTI_TRANSPORT=" + transport}}
			out := h.run(t, j, h.program(t, "collectives"), "every_collective")
			out.servedAll(t, collectives...)
			out.saysOnce(t, "3 ranks on 2 nodes", "transport "+strings.ReplaceAll(transport, ",", " and "), "modex entries=2 ")
		})
	}
}

func TestBcastBeyond2GiB(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	testbed.Memory(t, 6<<30)
	aloneUnder(t, []host{ompi4, component}, func(t *testing.T, h host) {
		h.run(t, job{before: "export TUTTI_NODE=$RANK"}, h.program(t, "types"), "beyond_2_gib").
			says(t, "bcast served=1 passed=0 bytes=2147483696")
	})
}

func TestFortransThreeBindingsWithTraps(t *testing.T) {
	t.Parallel()
	under(t, []host{ompi4, mpich4, component}, func(t *testing.T, h host) {
		for binding := 1; binding <= 3; binding++ {
			compiler := h.Fortran(t)
			program := compile(t, fmt.Sprint("bindings", binding, h.Name), compiler, "-w",
				"-fallow-argument-mismatch", "-ffpe-trap=invalid,zero,overflow", fmt.Sprint("-DBINDING=", binding), "bindings.F90")
			h.run(t, job{}, program).says(t, "allreduce served=3 passed=0", "allgather served=1 passed=0", "barrier served=1 passed=0",
				"iallreduce served=1 passed=0")
		}
	})
}

func TestErrorsGoThroughTheHandler(t *testing.T) {
	t.Parallel()
	under(t, allHosts, func(t *testing.T, h host) {
		var j job
		if h.MPI != testbed.MPICH5 && h.MPI != testbed.StandardABI && h.MPI != testbed.MVAPICH4 { // conda-forge builds those without their checks
			j.env = []string{"HOST_CHECKS_ARGUMENTS=1"}
		}
		h.run(t, j, h.program(t, "comms"), "errors").says(t, "allreduce(sum, 2 × float64)")
	})
}

func TestMismatchEndsTheJobAndShowsBothCalls(t *testing.T) {
	t.Parallel()
	under(t, []host{ompi4, mpich4, component}, func(t *testing.T, h host) {
		out := h.run(t, job{fails: true}, h.program(t, "comms"), "fatal_mismatch")
		if out.says(t, "barrier", "allreduce(sum, 1 × int32)"); strings.Contains(out.stdout, "went on") {
			t.Error("a rank went on")
		}
	})
}

func TestRulesLeaveCallsToTheHost(t *testing.T) {
	t.Parallel()
	under(t, []host{ompi4, component}, func(t *testing.T, h host) {
		rules := filepath.Join(t.TempDir(), "rules")
		if err := os.WriteFile(rules, []byte("tutti rules 1\nbcast 64 * host\nallreduce * 0-16 tutti\nallreduce * 0-4K host\nallgather 3 1- host\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		// Only rank 0's copy counts.
		out := h.run(t, job{ranks: 3, before: "export TUTTI_RULES=" + rules + "${RANK#0}"}, h.program(t, "collectives"), "every_collective")
		out.says(t, "passed_for_rules=")
		out.servedAll(t, "bcast", "reduce")
	})
}

func TestMismatchedCallsEndTheJobWithBoth(t *testing.T) {
	t.Parallel()
	under(t, []host{ompi4, mpich5, component}, func(t *testing.T, h host) {
		const apart = "export TUTTI_NODE=$RANK"
		operations := []string{"call 2 on world: rank ", "allreduce(sum, 512 × float64)", "allreduce(max, 512 × float64)"}
		roots := []string{"call 2 on world: rank ", "bcast(root 0", "bcast(root 1"}
		for _, c := range []struct {
			mistake, before string
			words           []string
		}{
			{"operation", "", operations}, {"operation", apart, operations},
			{"root", "", roots}, {"root", apart + " TUTTI_TRANSPORT=shm,tcp", roots},
			{"counts", "", []string{"call 2 on world: rank ", "reduce_scatterv(sum, 3 × float64)"}},
			{"named", "", []string{"allreduce(sum, 2 × float64)", "the communicator's name is rows"}},
			{"finishes_first", "", []string{"has finished, while others wait for it in the first collective call"}},
			{"comes_late", "export TUTTI_STALL_WARNING=0.2", []string{"for rank 1 to make the first collective call", "rank 1 is not waiting"}},
		} {
			out := h.run(t, job{before: c.before, fails: true}, h.program(t, "mismatch"), c.mistake)
			if out.says(t, c.words...); strings.Contains(out.stdout, "returned") {
				t.Errorf("%+v: a call returned", c)
			}
		}
	})
}

func TestAdjacentBuffersAreNotTakenForInPlace(t *testing.T) {
	t.Parallel()
	under(t, bothWays, func(t *testing.T, h host) {
		for _, nodes := range []string{"1", "2", "3"} {
			j := job{ranks: 3, before: "export TUTTI_NODE=$((RANK % " + nodes + "))"}
			h.run(t, j, h.program(t, "comms"), "adjacent_shift").servedAll(t, "alltoallv")
		}
	})
}

func TestQuadruplePrecisionIsPassedOn(t *testing.T) {
	t.Parallel()
	under(t, bothWays, func(t *testing.T, h host) {
		h.run(t, job{}, h.program(t, "comms"), "quadruple_sums").says(t, "allreduce served=0 passed=1 bytes=0 passed_for_operation_and_type=16:1")
	})
}

// Open MPI 5.0 itself packs some later types of the sequence otherwise than all other hosts do.
func TestDerivedTypesMoveTheBytesThatTheHostWould(t *testing.T) {
	t.Parallel()
	under(t, allHosts, func(t *testing.T, h host) {
		h.run(t, job{ranks: 3, env: []string{"TUTTI_SINGLE_COPY=on"}}, h.program(t, "typemaps"), "80").servedAll(t, "bcast", "gather", "scatter", "allgather", "alltoall")
	})
	// With these, ranks pass on what they have got, and a plan may use the network.
	for _, j := range []job{{ranks: 10, env: []string{"TUTTI_ALGORITHM=allgather=shm_tree,gather=shm_tree"}}, {ranks: 4, before: "export TUTTI_NODE=$((RANK / 2))"}} {
		component.run(t, j, component.program(t, "typemaps"), "24").servedAll(t, "bcast", "allgather")
	}
}
