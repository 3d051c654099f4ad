package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// squeezed is a job in which rank 1 has little room under one limit. A limit on files is the node's first rank's to
// meet, so all have that.
func squeezed(t *testing.T, h host, squeeze string) job {
	t.Helper()
	return job{before: fmt.Sprintf("[ $RANK = 0 -a %c != f ] || export SQUEEZE=%s LD_PRELOAD=%s", squeeze[0], squeeze, h.library(t, "squeeze"))}
}

func TestUnderALimitItRunsOrAllRanksStepAside(t *testing.T) {
	t.Parallel()
	for squeeze, cure := range map[string]string{
		"v20": "raise ulimit -v", "v60": "raise ulimit -v", "v140": "",
		"d20": "raise ulimit -v and -d", "d60": "raise ulimit -v and -d", "d130": "",
		"f1": "raise ulimit -f", "f9": "",
		"n2": "raise ulimit -n", "n8": "",
		"u0": "raise ulimit -u", "u7": "raise ulimit -u", "u8": "",
	} {
		t.Run(squeeze, func(t *testing.T) {
			t.Parallel()
			j, program := squeezed(t, mpich4, squeeze), mpich4.program(t, "limits")
			mpich4.run(t, job{before: j.before, without: true}, program, "sums") // the host alone has room
			out := mpich4.run(t, j, program, "sums")
			if cure == "" {
				out.servedAll(t, "allreduce")
			} else if out.saysOnce(t, cure, "the MPI library runs all calls itself"); strings.Count(out.stderr, "\n") != 1 {
				t.Errorf("want one line, got:\n%s", out.stderr)
			}
		})
	}
}

func TestTheProgramMayUseUpALimit(t *testing.T) {
	t.Parallel()
	for _, squeeze := range []string{"v200", "d200", "n20", "u12"} {
		t.Run(squeeze, func(t *testing.T) {
			t.Parallel()
			j := job{before: "export SQUEEZE=" + squeeze + " LD_PRELOAD=" + mpich4.library(t, "squeeze")}
			mpich4.run(t, j, mpich4.program(t, "limits"), "greedy").servedAll(t, "allreduce")
		})
	}
}

func TestALargeStackLimitDoesNotMultiply(t *testing.T) {
	t.Parallel()
	under(t, bothWays, func(t *testing.T, h host) {
		h.run(t, job{before: "ulimit -s 512000; ulimit -v 3000000"}, h.program(t, "limits"), "sums").servedAll(t, "allreduce")
	})
}

// A footprint is what a rank takes of its limits.
type footprint struct {
	space, data, threads int
	engine               bool
}

func footprintOf(t *testing.T, h host, j job) (k footprint, out output) {
	t.Helper()
	j.before = "ulimit -s 8192"
	out = h.run(t, j, h.program(t, "limits"), "footprint")
	if _, err := fmt.Sscan(out.stdout, &k.space, &k.data, &k.threads, &k.engine); err != nil {
		t.Fatal(err, out)
	}
	return k, out
}

func TestItTakesLittleAddressSpace(t *testing.T) {
	t.Parallel()
	without, _ := footprintOf(t, mpich4, job{without: true})
	with, out := footprintOf(t, mpich4, job{})
	t.Logf("from %+v to %+v", without, with)
	const locals = 8 // MiB: the C library gives each thread a copy of the program's thread-local variables
	if out.servedAll(t, "allreduce"); with.space-without.space > 130+locals || with.data-without.data > 115+locals ||
		with.threads-without.threads != 8 {
		t.Error("that is more than the manual says")
	}
}

func TestServingNoneLoadsNoEngine(t *testing.T) {
	t.Parallel()
	site := filepath.Join(t.TempDir(), "tutti.conf")
	if err := os.WriteFile(site, []byte("\ufeff export TUTTI_SERVE = 'None' # for now\r\nTUTTI_SERVE_WITH_GPU=1\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	under(t, bothWays, func(t *testing.T, h host) {
		for _, c := range []struct {
			env    []string
			engine bool
			says   string
		}{
			{[]string{"TUTTI_SERVE=none", "TUTTI_STATS=0"}, false, ""},
			{[]string{"TUTTI_SITE=" + site}, false, "tutti: allreduce served=0 passed=1502 bytes=0 passed_for_TUTTI_SERVE=4:1500,16K:2\n"},
			{[]string{"TUTTI_SITE=" + site, "TUTTI_SERVE=bcast"}, true, "tutti: allreduce served=0 passed=1502 bytes=0 passed_for_TUTTI_SERVE=4:1500,16K:2\n"},
		} {
			if k, out := footprintOf(t, h, job{env: c.env}); k.engine != c.engine || out.stderr != c.says {
				t.Errorf("with %v, the engine is loaded: %v, and it says %q", c.env, k.engine, out.stderr)
			}
		}
	})
}
