package test

import (
	"fmt"
	"testing"
)

func TestTheProcessStaysAsItWas(t *testing.T) {
	t.Parallel()
	under(t, []host{ompi4, mpich4, component}, func(t *testing.T, h host) {
		with, without := h.run(t, job{}, h.program(t, "guest"), "portrait"), h.run(t, job{without: true}, h.program(t, "guest"), "portrait")
		if with.servedAll(t, "allreduce"); with.stdout != without.stdout {
			t.Errorf("with Tutti:\n%s\nwithout:\n%s", with.stdout, without.stdout)
		}
	})
}

func TestSignalHandlersMayInterruptCalls(t *testing.T) {
	aloneUnder(t, bothWays, func(t *testing.T, h host) {
		h.run(t, job{}, h.program(t, "guest"), "signals_in_calls").servedAll(t, "allreduce")
	})
}

func TestFloatingPointTrapsDoNotFireInside(t *testing.T) {
	aloneUnder(t, bothWays, func(t *testing.T, h host) {
		h.run(t, job{}, h.program(t, "guest"), "traps").servedAll(t, "allreduce")
	})
}

func TestTheProcessEndsWithTheProgramsLastThread(t *testing.T) {
	t.Parallel()
	under(t, bothWays, func(t *testing.T, h host) {
		out := h.run(t, job{}, h.program(t, "guest"), "last_thread_ends")
		out.says(t, "allreduce served=1 ", "rank 0 has flushed", "rank 1 has flushed")
	})
}

func TestAThreadsDestructorMayMakeCalls(t *testing.T) {
	t.Parallel()
	under(t, bothWays, func(t *testing.T, h host) {
		h.run(t, job{}, h.program(t, "guest"), "calls_in_a_destructor").servedAll(t, "allreduce")
	})
}

func TestAUsersFunctionRoundsAsTheProgramSays(t *testing.T) {
	t.Parallel()
	under(t, bothWays, func(t *testing.T, h host) {
		h.run(t, job{}, h.program(t, "guest"), "rounds_upward").servedAll(t, "allreduce")
	})
}

func TestAForkedChildNeverEntersGo(t *testing.T) {
	t.Parallel()
	under(t, []host{ompi4, component}, func(t *testing.T, h host) {
		out := h.run(t, job{}, h.program(t, "guest"), "forks")
		out.says(t, "allreduce served=2 passed=0", "the child of a fork")
	})
}

// A busy machine also delays the other rank, so the best of several starts counts.
func TestStartingAddsUnder30Milliseconds(t *testing.T) {
	j := job{before: "export LD_PRELOAD=" + ompi4.library(t, "stopwatch")}
	var times []float64
	for range 10 {
		var added float64
		out := ompi4.run(t, j, ompi4.program(t, "comms"), "sums")
		out.servedAll(t, "allreduce")
		if _, err := fmt.Sscan(out.stdout, &added); err != nil {
			t.Fatal(err)
		}
		if added < 30 {
			return
		}
		times = append(times, added)
	}
	t.Errorf("Tutti added these milliseconds to MPI_Init: %v", times)
}

func TestTheRuntimeIsSmallAndRestsBetweenCalls(t *testing.T) {
	aloneUnder(t, bothWays, func(t *testing.T, h host) {
		program := h.program(t, "guest")
		var hostThreads, threads, hostKiB, kib int
		if _, err := fmt.Sscan(h.run(t, job{without: true}, program, "footprint").stdout+h.run(t, job{}, program, "footprint").stdout,
			&hostThreads, &hostKiB, &threads, &kib); err != nil || kib-hostKiB > 20<<10 {
			t.Errorf("private memory grew from %d KiB to %d; %v", hostKiB, kib, err)
		}
		h.run(t, job{env: []string{fmt.Sprint("HOST_THREADS=", hostThreads)}}, program, "quiet_between_calls").servedAll(t, "allreduce")
	})
}
