package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestHostKeepsMovingWhileARankWaits(t *testing.T) {
	t.Parallel()
	under(t, allHosts, func(t *testing.T, h host) {
		h.run(t, job{}, h.program(t, "progress"), "host_keeps_moving").servedAll(t, "barrier")
	})
}

// With this setting a probe under UCX never turns Open MPI's engine, as under PSM2.
func TestHostKeepsMovingWhereProbesDoNotMoveIt(t *testing.T) {
	t.Parallel()
	j := job{before: "export OMPI_MCA_pml=ucx UCX_TLS=sm,self OMPI_MCA_opal_common_ucx_tls=any OMPI_MCA_opal_common_ucx_devices=any " +
		"OMPI_MCA_opal_common_ucx_progress_iterations=2000000000"}
	ompi5.run(t, j, ompi5.program(t, "progress"), "host_keeps_moving").servedAll(t, "barrier")
}

func TestAWaitingRankAnswersOneSidedCalls(t *testing.T) {
	t.Parallel()
	under(t, bothWays, func(t *testing.T, h host) {
		h.run(t, job{}, h.program(t, "progress"), "one_sided_replies").servedAll(t, "barrier")
	})
}

func TestWhatWasSentBeforeABarrierIsThereAfterIt(t *testing.T) {
	t.Parallel()
	under(t, allHosts, func(t *testing.T, h host) {
		h.run(t, job{}, h.program(t, "progress"), "sent_before_a_barrier").servedAll(t, "barrier")
	})
}

func TestTheHostIsGivenNoneOfGosMemory(t *testing.T) {
	t.Parallel()
	rules := filepath.Join(t.TempDir(), "rules") // too long to go in a message's head
	if err := os.WriteFile(rules, []byte("tutti rules 1\n"+strings.Repeat("bcast 64 * host\n", 200)), 0o600); err != nil {
		t.Fatal(err)
	}
	under(t, []host{ompi4, mpich4}, func(t *testing.T, h host) {
		for _, reproducible := range []string{"0", "1"} {
			j := job{ranks: 3, env: []string{"TUTTI_REPRODUCIBLE=" + reproducible, "TUTTI_RULES=" + rules},
				before: "export TUTTI_NODE=$((RANK % 2)) LD_PRELOAD=" + h.library(t, "mock_strict")}
			h.run(t, j, h.program(t, "collectives"), "every_collective").says(t, "the host was given none of Go's memory")
		}
	})
}

func TestDeviceMemoryIsLeftToTheHost(t *testing.T) {
	t.Parallel()
	runtime := compile(t, "libcuda.so.1", append(cc, "-shared", "-fPIC", "mock_cuda.c")...)
	under(t, []host{ompi4, mpich4}, func(t *testing.T, h host) {
		j := job{env: []string{"RUNTIME=" + runtime}, before: "export LD_PRELOAD=" + h.library(t, "mock_aware")}
		program := h.program(t, "gpu")
		h.run(t, j, program, "loaded_early").says(t, "allreduce served=6 passed=4", "passed_for_gpu=64K:4")
		if served, _ := h.run(t, j, program, "loaded_late").calls("allreduce"); served < 6 { // all, unless a driver is installed
			t.Errorf("%d calls were served", served)
		}
		h.run(t, j, program, "loaded_but_unused").says(t, "allreduce served=10 passed=0", "gpu_vote served=3 ")
		j.env = append(j.env, "TUTTI_SERVE_WITH_GPU=1")
		if votes, _ := h.run(t, j, program, "loaded_but_unused").calls("gpu_vote"); votes != 0 {
			t.Errorf("the ranks voted %d times", votes)
		}
	})
}
