package test

import (
	"regexp"
	"slices"
	"testing"

	"github.com/tutti/tutti/internal/bed"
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
	bed.Slow(t)
	bed.Programs(t, "valgrind")
	errors := func(j job) []string {
		out := mpich4.run(t, j, "valgrind", "--leak-check=full", "--suppressions="+build+"/share/tutti/valgrind.supp",
			mpich4.program(t, "collectives"), "every_collective")
		if !j.without {
			out.servedAll(t, collectives...)
		}
		found := regexp.MustCompile(`ERROR SUMMARY: \d+ errors`).FindAllString(out.stderr, -1)
		if slices.Sort(found); len(found) != 2 {
			t.Fatal(out.stderr)
		}
		return found
	}
	if with, without := errors(job{}), errors(job{without: true}); !slices.Equal(with, without) {
		t.Errorf("%v with Tutti, and %v without", with, without)
	}
}
