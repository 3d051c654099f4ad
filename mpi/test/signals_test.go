package test

import (
	"slices"
	"testing"
)

func TestNoSignalReachesAThreadOfTuttis(t *testing.T) {
	aloneUnder(t, bothWays, func(t *testing.T, h host) {
		program := h.program(t, "signals")
		h.run(t, job{without: true}, program, "all_wait")
		h.run(t, job{}, program, "all_wait").servedAll(t, "allreduce")
		h.run(t, job{}, program, "all_blocked").servedAll(t, "allreduce")
	})
}

func TestAHandlerThatFitsItsThreadsStackMayInterruptACall(t *testing.T) {
	t.Parallel()
	under(t, bothWays, func(t *testing.T, h host) {
		j := job{before: "ulimit -s 8192", env: []string{"UCX_HANDLE_ERRORS="}} // or UCX gives the thread a small alternate stack
		h.run(t, j, h.program(t, "signals"), "deep_handlers").servedAll(t, "allreduce")
	})
}

func TestTheCommandPassesOnSignalsAndLimitsAsTheyAre(t *testing.T) {
	t.Parallel()
	needLibraries(t)
	show := []string{"grep", "-h", "-E", "^(Sig(Blk|Ign)|Max)", "/proc/self/status", "/proc/self/limits"}
	for _, before := range [][]string{
		{"env", "--default-signal"},
		{"env", "--block-signal", "--ignore-signal"},
		{"prlimit", "--as=100000000", "--data=50000000", "--nofile=5:5000", "--fsize=0", "--nproc=1"},
	} {
		want := execute(t, false, nil, slices.Concat(before, show)...)
		if got := execute(t, false, nil, slices.Concat(before, []string{command, "mpi"}, show)...); got != want {
			t.Errorf("after %v, with Tutti:\n%v\nwithout:\n%v", before, got, want)
		}
	}
}
