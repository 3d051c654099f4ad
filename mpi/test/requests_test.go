package test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/testbed"
)

var neighborhood = strings.Fields("neighbor_allgather neighbor_allgatherv neighbor_alltoall neighbor_alltoallv neighbor_alltoallw")

// forms has the pattern of each form's names, by its value in testdata/forms.h.
var forms = map[string]string{"blocking": "%s", "immediate": "i%s", "persistent": "%s_init"}

// servedAllIn allows for hosts without hooks, which keep the requests that would need them.
func (o output) servedAllIn(t *testing.T, h host, form string, collectives []string) {
	t.Helper()
	for _, collective := range collectives {
		name := fmt.Sprintf(forms[form], collective)
		if served, _ := o.calls(name); served == 0 || h.hasHooks() || !strings.Contains(name, "reduce") && !strings.Contains(name, "scan") {
			o.servedAll(t, name)
		}
	}
}

func (h host) hasHooks() bool { return h.MPI == testbed.OpenMPI4 || h.MPI == testbed.OpenMPI5 }

// bothWaysOrAll leaves most hosts to slow runs.
func bothWaysOrAll() []host {
	if testbed.RunsSlow() {
		return allHosts
	}
	return bothWays
}

func TestEveryRequestIsServedAndRight(t *testing.T) {
	t.Parallel()
	under(t, bothWaysOrAll(), func(t *testing.T, h host) {
		for _, form := range []string{"immediate", "persistent"} {
			h.run(t, job{ranks: 3, env: []string{"FORM=" + form}}, h.program(t, "collectives"), "every_collective").servedAllIn(t, h, form, collectives)
		}
	})
}

func TestRepeatedShortRequestsAreRight(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	for _, ranks := range []int{2, 9} {
		ompi4.run(t, job{ranks: ranks, env: []string{"FORM=immediate"}}, ompi4.program(t, "collectives"), "repeated_short_calls").
			servedAllIn(t, ompi4, "immediate", collectives)
	}
	ompi5.run(t, job{ranks: 3, env: []string{"FORM=immediate"}}, ompi5.program(t, "types"), "every_type").servedAll(t, "iallreduce", "ibcast")
}

func TestNeighborhoodCollectivesAreServedAndRight(t *testing.T) {
	t.Parallel()
	for h, form := range map[host]string{ompi5: "blocking", {MPI: testbed.StandardABI}: "immediate", component: "persistent"} {
		under(t, []host{h}, func(t *testing.T, h host) {
			for program, ranks := range map[string]int{"grids": 4, "graphs": 3} {
				h.run(t, job{ranks: ranks, env: []string{"FORM=" + form}}, h.program(t, "neighbors"), program).servedAllIn(t, h, form, neighborhood)
			}
		})
	}
}

// Hosts pair such edges otherwise, so a program's first calls must not be left to them.
func TestASmallPeriodicGridPairsAlikeByDefault(t *testing.T) {
	t.Parallel()
	under(t, bothWays, func(t *testing.T, h host) {
		for ranks := 1; ranks <= 2; ranks++ {
			h.run(t, job{ranks: ranks, env: []string{"TUTTI_SERVE=auto"}}, h.program(t, "neighbors"), "grids").servedAll(t, neighborhood...)
		}
	})
}

func TestNeighborsWithMoreEdgesThanSlots(t *testing.T) {
	t.Parallel()
	for _, singleCopy := range []string{"auto", "off"} {
		j := job{ranks: 5, env: []string{"SHALLOW=1", "TUTTI_SINGLE_COPY=" + singleCopy}}
		component.run(t, j, component.program(t, "neighbors"), "graphs").servedAll(t, neighborhood...)
	}
}

func TestRequestsMixWithTheHosts(t *testing.T) {
	t.Parallel()
	under(t, allHosts, func(t *testing.T, h host) {
		h.run(t, job{}, h.program(t, "requests"), "mixed_with_the_hosts").servedAll(t, "iallreduce", "ibarrier", "allreduce_init")
	})
}

func TestRequestsStartAtOnceAndAdvanceInTheHostsRecv(t *testing.T) {
	t.Parallel()
	under(t, bothWaysOrAll(), func(t *testing.T, h host) {
		h.run(t, job{ranks: 3}, h.program(t, "requests"), "progress_in_recv").servedAll(t, "iallreduce")
	})
}

func TestALongRequestRunsWhileTheProgramSleeps(t *testing.T) {
	t.Parallel()
	under(t, bothWays, func(t *testing.T, h host) {
		h.run(t, job{}, h.program(t, "requests"), "in_the_background").servedAll(t, "iallreduce")
	})
}

func TestARequestOutlivesItsArguments(t *testing.T) {
	t.Parallel()
	under(t, []host{ompi5, mpich4, component}, func(t *testing.T, h host) {
		h.run(t, job{}, h.program(t, "requests"), "freed_while_running").servedAll(t, "ibcast")
		out := h.run(t, job{env: []string{"REDUCES=1"}}, h.program(t, "requests"), "freed_while_running")
		if h.hasHooks() {
			out.servedAll(t, "iallreduce")
		} else {
			out.says(t, "iallreduce served=0 passed=3 ", "passed_for_progress=")
		}
	})
}

func TestPersistentRequestsStartInAnyOrder(t *testing.T) {
	t.Parallel()
	under(t, []host{ompi4, mpich5, component}, func(t *testing.T, h host) {
		h.run(t, job{ranks: 3}, h.program(t, "requests"), "opposite_orders").says(t, "allreduce_init served=60 passed=0")
	})
}

func TestRequestsAcrossNodes(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	const apart = "export TUTTI_NODE=$((RANK % 2))"
	under(t, []host{ompi5, component}, func(t *testing.T, h host) {
		h.run(t, job{ranks: 3, before: apart}, h.program(t, "requests"), "opposite_orders").servedAll(t, "allreduce_init")
		h.run(t, job{ranks: 3, before: apart, env: []string{"SEED=1"}}, h.program(t, "requests"), "chaos").servedAll(t, "iallreduce")
	})
	mpich5.run(t, job{before: apart, env: []string{"SEED=1"}}, mpich5.program(t, "requests"), "chaos").
		says(t, "iallreduce served=0 passed=800 ", "passed_for_progress=")
}

func TestRequestsInChaos(t *testing.T) {
	t.Parallel()
	under(t, []host{ompi4, mpich5, component}, func(t *testing.T, h host) {
		for ranks := 2; ranks <= 3; ranks++ {
			h.run(t, job{ranks: ranks, env: []string{fmt.Sprint("SEED=", ranks)}}, h.program(t, "requests"), "chaos").servedAll(t, "iallreduce")
		}
	})
}

func TestARequestsTroubleIsNamed(t *testing.T) {
	t.Parallel()
	under(t, []host{ompi5, mpich4, component}, func(t *testing.T, h host) {
		program := h.program(t, "requests")
		h.run(t, job{fails: true}, program, "mismatch").says(t, "ibcast: ", "call 1 on world: ", "bcast(root 0", "bcast(root 1", "failed as it should")
		h.run(t, job{fails: true}, program, "abandoned").says(t, "barrier_init: ", "rank 1 ", "closed")
		const pending = "rank 1 in call 1 on world, barrier, one of 2 pending requests"
		out := h.run(t, job{env: []string{"TUTTI=" + filepath.Join(build, "bin/tutti"), "TUTTI_STALL_WARNING=1s"}}, program, "stalled")
		if out.saysOnce(t, "has waited 1s for "+pending); !strings.Contains(out.stdout, pending) {
			t.Errorf("tutti ps says:\n%s", out.stdout)
		}
	})
}

func TestAContextThatIsUsedAgainMeetsOtherRanks(t *testing.T) {
	t.Parallel()
	component.run(t, job{ranks: 3}, component.program(t, "requests"), "context_used_again").says(t, "bcast_init served=2 passed=0")
}

func TestACommunicatorOfSomeRanksDoesNotPartThemFromTheRest(t *testing.T) {
	t.Parallel()
	under(t, []host{ompi4, ompi5, mpich4}, func(t *testing.T, h host) {
		h.run(t, job{ranks: 3}, h.program(t, "requests"), "after_create_group").servedAll(t, "iallreduce")
	})
}

func TestPersistentRequestsBeyondThePoolGoToTheHost(t *testing.T) {
	t.Parallel()
	out := ompi4.run(t, job{}, ompi4.program(t, "requests"), "thousands")
	if served, passed := out.calls("allreduce_init"); served < 2000 || served+passed != 4000 {
		t.Errorf("%d were served and %d passed on", served, passed)
	}
	out.says(t, "passed_for_pool_full=")
}

func TestAnActiveRequestCannotBeStartedOrFreed(t *testing.T) {
	t.Parallel()
	under(t, []host{ompi4, component}, func(t *testing.T, h host) {
		h.run(t, job{}, h.program(t, "requests"), "misuse").says(t, "barrier_init served=2 passed=0", "ibarrier served=1 passed=0")
	})
}
