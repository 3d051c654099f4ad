package test

import (
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/tutti/tutti/internal/testbed"
)

func TestAddressSanitizerFindsOnlyTheProgramsFaults(t *testing.T) {
	t.Parallel()
	under(t, bothWays, func(t *testing.T, h host) {
		sanitized := func(source string) string {
			return compile(t, source+".asan."+h.Name, slices.Concat(cc, []string{"-fsanitize=address", source + ".c"}, h.CFlags(t))...)
		}
		j := job{env: []string{"ASAN_OPTIONS=detect_leaks=0"}} // the hosts leak
		h.run(t, j, sanitized("collectives"), "every_collective").servedAll(t, collectives...)
		j.fails = true
		h.run(t, j, sanitized("comms"), "short_buffer").says(t, "AddressSanitizer: heap-buffer-overflow")
	})
}

func TestValgrindFindsNothingMore(t *testing.T) {
	testbed.Slow(t)
	testbed.Programs(t, "valgrind")
	findings := func(j job) int {
		out := mpich4.run(t, j, "valgrind", "--leak-check=full", "--suppressions="+build+"/share/tutti/valgrind.supp",
			mpich4.program(t, "limits"), "sums")
		if !j.without {
			out.servedAll(t, "allreduce")
		}
		total, summaries := 0, regexp.MustCompile(`ERROR SUMMARY: (\d+) errors`).FindAllStringSubmatch(out.stderr, -1)
		for _, summary := range summaries {
			n, _ := strconv.Atoi(summary[1])
			total += n
		}
		if len(summaries) != 2 {
			t.Fatal(out.stderr)
		}
		return total
	}
	if with, without := findings(job{}), findings(job{without: true}); with > without {
		t.Errorf("%d errors with Tutti, and %d without", with, without)
	}
}
