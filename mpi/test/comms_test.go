package test

import (
	"maps"
	"regexp"
	"testing"

	"github.com/tutti/tutti/internal/testbed"
)

func TestIntercommunicatorsGoToTheHost(t *testing.T) {
	t.Parallel()
	under(t, bothWays, func(t *testing.T, h host) {
		want := "allreduce served=2 passed=1 bytes=8 sizes=4:2 passed_for_intercommunicator=0:1"
		if h.component { // which Open MPI does not ask
			want = "allreduce served=2 passed=0 bytes=8 sizes=4:2"
		}
		h.run(t, job{ranks: 3}, h.program(t, "comms"), "halves").says(t, want)
	})
}

func TestRanksFromAnotherWorldGoToTheHost(t *testing.T) {
	t.Parallel()
	mpich5.run(t, job{}, mpich5.program(t, "comms"), "spawns").says(t, "allreduce served=0 passed=1 bytes=0 passed_for_other_world=4:1")
}

func TestASessionMayOutliveTheWorld(t *testing.T) {
	t.Parallel()
	under(t, []host{ompi5, mpich5}, func(t *testing.T, h host) {
		h.run(t, job{}, h.program(t, "comms"), "session_beside_the_world").servedAll(t, "allreduce")
	})
}

// MPICH has about 2,000 communicators to give, so there is no room for a private copy of each.
func TestCommunicatorsAcrossNodesShareOneOfTheHosts(t *testing.T) {
	testbed.Slow(t)
	aloneUnder(t, bothWays, func(t *testing.T, h host) {
		h.run(t, job{before: "export TUTTI_NODE=$RANK"}, h.program(t, "comms"), "over_half_of_mpichs").
			says(t, "allreduce served=2200 passed=0")
	})
}

func TestAHundredThousandCommunicatorsLeakNothing(t *testing.T) {
	testbed.Slow(t)
	aloneUnder(t, bothWays, func(t *testing.T, h host) {
		h.run(t, job{}, h.program(t, "comms"), "churn").says(t, "allreduce served=100000 passed=0")
	})
}

func TestAFullPoolMeansFallingBack(t *testing.T) {
	aloneUnder(t, []host{ompi4, component}, func(t *testing.T, h host) {
		out := h.run(t, job{}, h.program(t, "comms"), "thousands")
		if served, passed := out.calls("allreduce"); served < 4000 || passed == 0 || served+passed != 16000 {
			t.Errorf("%d calls served and %d passed on", served, passed)
		}
		out.says(t, "passed_for_pool_full=", "barrier served=1 ")
	})
}

func TestCallsFromDeleteCallbacks(t *testing.T) {
	t.Parallel()
	under(t, []host{ompi4, mpich4, component}, func(t *testing.T, h host) {
		h.run(t, job{}, h.program(t, "comms"), "calls_in_callbacks").servedAll(t, "allreduce")
	})
}

func TestThreadsOnOneBoundCore(t *testing.T) {
	aloneUnder(t, []host{ompi4, mpich4, component}, func(t *testing.T, h host) {
		h.run(t, job{}, h.program(t, "comms"), "threads_on_one_core").says(t, "allreduce served=12006 passed=0")
	})
}

func TestServeLimitsWhatTuttiTakesOn(t *testing.T) {
	t.Parallel()
	under(t, bothWays, func(t *testing.T, h host) {
		for serve, want := range map[string][]string{
			"none":               {"allreduce served=0 passed=1 bytes=0 passed_for_TUTTI_SERVE=4:1", "barrier served=0 passed=1"},
			"Bcast, MPI_Barrier": {"allreduce served=0 passed=1", "barrier served=1 passed=0"},
			"barier":             {`"barier" is not auto, all, node, none, or one of barrier, `, "the MPI library runs all calls itself"},
		} {
			h.run(t, job{env: []string{"TUTTI_SERVE=" + serve}}, h.program(t, "comms"), "sums").saysOnce(t, want...)
		}
		j := job{ranks: 3, env: []string{"TUTTI_SERVE=node"}, before: "export TUTTI_NODE=$((RANK / 2))"}
		h.run(t, j, h.program(t, "comms"), "halves").says(t, "allreduce served=1 ", "passed_for_TUTTI_SERVE=4:1")
	})
}

func TestSettingsThatDifferLeaveAllToTheHost(t *testing.T) {
	t.Parallel()
	under(t, bothWays, func(t *testing.T, h host) {
		h.run(t, job{before: "[ $RANK = 0 ] || export TUTTI_SERVE=none"}, h.program(t, "comms"), "sums").
			saysOnce(t, `TUTTI_SERVE is "all" on rank 0 but "none" on rank 1`, "runs all calls itself")
	})
}

func TestTheHostsOwnUsesOfCollectives(t *testing.T) {
	t.Parallel()
	under(t, bothWays, func(t *testing.T, h host) {
		h.run(t, job{ranks: 4}, h.program(t, "comms"), "joined_halves").servedAll(t, "allreduce")
		h.run(t, job{ranks: 4, env: []string{"FILE=" + t.TempDir() + "/file"}}, h.program(t, "comms"), "shared_file").servedAll(t, "barrier")
	})
}

func TestARankInAnotherPIDNamespaceIsNotTakenForDead(t *testing.T) {
	t.Parallel()
	under(t, []host{ompi4, component}, func(t *testing.T, h host) {
		j := job{before: `export OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo; set -- unshare -pf --mount-proc "$@"`}
		h.run(t, j, h.program(t, "comms"), "late_rank").servedAll(t, "allreduce")
	})
}

func TestARevokedCommunicatorIsTheHosts(t *testing.T) {
	t.Parallel()
	program := ompi5.program(t, "comms")
	ompi5.run(t, job{}, program, "revoked").says(t, "passed_for_host_error=0:1")
	ompi5.run(t, job{before: "export OMPI_MCA_mpi_ft_enable=1"}, program, "sums").saysOnce(t, "fault tolerance", "runs all calls itself")
}

func TestByDefaultTheHostKeepsWhatItDoesFaster(t *testing.T) {
	t.Parallel()
	under(t, bothWays, func(t *testing.T, h host) {
		const apart = "export TUTTI_NODE=$RANK"
		run := func(before string, env ...string) output {
			return h.run(t, job{before: before, env: append(env, "TUTTI_SERVE=auto")}, h.program(t, "brief"))
		}
		o := run("")
		o.says(t, "allreduce served=69 passed=41 ", "passed_for_new_communicator=4:41")
		o.says(t, "allgather served=0 passed=100 bytes=0 passed_for_one_rank_a_node=4:100")
		o.servedAll(t, "barrier", "bcast")
		run("", "TUTTI_REPRODUCIBLE=1").servedAll(t, "allreduce")
		run(apart).says(t, "bcast served=0 passed=1 bytes=0 passed_for_one_rank_a_node=1M:1")
		run(apart, "TUTTI_ALGORITHM=chain").servedAll(t, "bcast")
	})
	j := job{ranks: 4, before: "export TUTTI_NODE=$((RANK / 2))", env: []string{"TUTTI_SERVE=auto"}}
	o := ompi4.run(t, j, ompi4.program(t, "collectives"), "every_collective")
	for _, want := range []string{"allreduce .* sizes=", "alltoall .* sizes=.* passed_for_between_nodes=", "scan served=0 .* passed_for_between_nodes="} {
		if !regexp.MustCompile("tutti: " + want).MatchString(o.stderr) {
			t.Errorf("%q is not in:\n%s", want, o.stderr)
		}
	}
}

func TestACallHasTheSameSizeWhoeverRunsIt(t *testing.T) {
	t.Parallel()
	sizes := func(serve string, program ...string) map[string]string {
		o, found := ompi4.run(t, job{ranks: 3, env: []string{"TUTTI_SERVE=" + serve}}, program...), map[string]string{}
		for _, m := range regexp.MustCompile(`tutti: (\w+) .* (?:sizes|passed_for_TUTTI_SERVE)=(\S+)`).FindAllStringSubmatch(o.stderr, -1) {
			found[m[1]] = m[2]
		}
		return found
	}
	for _, program := range [][]string{{ompi4.program(t, "collectives"), "repeated_short_calls"}, {ompi4.program(t, "neighbors"), "graphs"}} {
		if served, passed := sizes("all", program...), sizes("none", program...); len(served) == 0 || !maps.Equal(served, passed) {
			t.Errorf("served calls have the sizes\n%v\nand passed ones\n%v", served, passed)
		}
	}
}
