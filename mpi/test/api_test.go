package test

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/testbed"
)

// onTheAPI builds a file of testdata as a user of libtutti would.
func onTheAPI(t *testing.T, source string) string {
	t.Helper()
	needLibraries(t)
	testbed.Programs(t, "pkg-config")
	flags, err := exec.CommandContext(t.Context(), "pkg-config", "--cflags", "--libs", filepath.Join(build, "lib/pkgconfig/tutti.pc")).Output()
	if err != nil {
		t.Fatal(err)
	}
	return compile(t, source, slices.Concat(cc, []string{source + ".c", "-Wl,-rpath," + filepath.Join(build, "lib")}, strings.Fields(string(flags)))...)
}

func TestCAPI(t *testing.T) {
	t.Parallel()
	execute(t, false, nil, command, "run", "-n", "2", onTheAPI(t, "api")).says(t, "done")
}

func TestCAPIHasWhatRuntimesNeed(t *testing.T) {
	t.Parallel()
	program := onTheAPI(t, "runtime")
	for layout, variables := range map[string]string{"one node": "", "two nodes": "APART=1 TUTTI_NODE=$((TUTTI_RANK % 2))"} {
		run := func(t *testing.T, name string, fails bool, flags ...string) output {
			t.Helper()
			return execute(t, fails, nil, slices.Concat([]string{command, "run", "-n", "3"}, flags,
				[]string{"sh", "-c", variables + ` exec "$@"`, "sh", program, name})...)
		}
		for _, name := range []string{
			"messages", "receives_given_up", "messages_beside_collectives", "progress_moves_messages", "timeouts", "cancels", "shared_buffers",
		} {
			t.Run(layout+"/"+name, func(t *testing.T) { run(t, name, false).says(t, "rank 0 is done", "rank 1 is done", "rank 2 is done") })
		}
		t.Run(layout+"/shrinks", func(t *testing.T) {
			run(t, "shrinks", false, "--keep-going").says(t, "rank 0 is done", "rank 2 is done")
		})
		t.Run(layout+"/aborts", func(t *testing.T) {
			out := run(t, "aborts", true)
			if out.says(t, "aborted the job: the mesh is inverted"); out.stdout != "" {
				t.Error(out.stdout)
			}
		})
	}
}

func TestRequestsUseTheHostsMessagesOnlyOnItsThreads(t *testing.T) {
	t.Parallel()
	execute(t, false, nil, command, "run", "-n", "3", onTheAPI(t, "runtime"), "requests_over_the_host").
		says(t, "rank 0 is done", "rank 1 is done", "rank 2 is done")
}
