package test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/testbed"
)

var (
	chaosRuns = flag.Int("chaos", 4, "how many seeds TestChaos tries")
	chaosFrom = flag.Int("chaos-from", 0, "its first seed")
)

var wrongOrCrashed = regexp.MustCompile(`chaos\.c:\d+: not |panic|fatal error|Segmentation`)

// TestChaos runs random programs under a host, on one node or two, while a rank is killed, stopped or signalled, or runs
// out of descriptors. A kill ends the job, and the rest must not. None may hang, get a wrong result, or leave a file.
func TestChaos(t *testing.T) {
	t.Parallel()
	for seed := *chaosFrom; seed < *chaosFrom+*chaosRuns; seed++ {
		random, blow := rand.New(rand.NewPCG(uint64(seed), 0)), []string{"kill", "stop", "signals", "descriptors"}[seed%4]
		h := []host{ompi4, ompi5, mpich4, mpich5, component}[random.IntN(5)]
		j := job{
			ranks: 2 + random.IntN(2), env: []string{fmt.Sprint("SEED=", seed)}, fails: blow == "kill",
			before: fmt.Sprintf("export TUTTI_NODE=$((RANK %% %d))", 1+random.IntN(2)),
		}
		t.Run(fmt.Sprint(seed, "_", blow), func(t *testing.T) {
			t.Parallel()
			under(t, []host{h}, func(t *testing.T, h host) {
				needLibraries(t)
				testbed.Tmpfs(t, 256<<20, "/dev/shm")
				out := h.run(t, j, h.program(t, "chaos"), blow)
				if served, _ := out.calls("allreduce"); wrongOrCrashed.MatchString(out.stderr) || served == 0 && (blow == "stop" || blow == "signals") {
					t.Errorf("%+v:\n%s", j, out.stderr)
				}
				left, err := os.ReadDir("/dev/shm")
				if err != nil {
					t.Fatal(err)
				}
				for _, file := range left {
					if !j.fails || strings.Contains(file.Name(), "tutti") { // a host that is killed may leave its own
						t.Errorf("%+v leaves %s", j, file.Name())
					}
				}
			})
		})
	}
}
