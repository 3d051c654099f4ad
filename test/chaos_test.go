package test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/testbed"
)

var (
	chaosRuns = flag.Int("chaos", 36, "how many seeds TestChaos tries")
	chaosFrom = flag.Uint64("chaos-from", 0, "its first seed")
)

// TestChaos runs random programs while ranks are killed, stopped, signalled and cut off at random moments, start-up
// included. Some run out of descriptors. With the build tags, some jobs run on UCX, libfabric or the mock of verbs, which may fail.
// Survivors shrink and go on. None may hang, get a wrong result, disagree on who is left, or leave anything behind.
func TestChaos(t *testing.T) {
	if isRank() {
		seed, _ := strconv.ParseUint(os.Getenv("SEED"), 10, 64) // the test has set it
		newChaos(seed).job().playIfRank()
	}
	var mock string
	if testbed.MockVerbs.IsBuilt() {
		mock = testbed.MockVerbs.BuildMock(t)
	}
	for i := range uint64(*chaosRuns) {
		seed := *chaosFrom + i
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			newChaos(seed).run(t, mock)
		})
	}
}

// A chaos is all that follows from a seed.
type chaos struct {
	seed   uint64
	random *rand.Rand
	nodes  []int // by rank

	transport string
	// One rank may meet a mishap of its own making, so long after Init.
	mishap  func() error
	unlucky int
	after   time.Duration
}

const chaosSteps = 30

func newChaos(seed uint64) *chaos {
	c := &chaos{seed: seed, random: rand.New(rand.NewPCG(seed, 0))}
	nodes := 1 + c.random.IntN(3)
	for range 3 + c.random.IntN(3) {
		c.nodes = append(c.nodes, c.random.IntN(nodes))
	}
	c.transport = []string{"tcp", "tcp", "verbs", "verbs", "ucx", "ofi"}[c.random.IntN(6)]
	if !(testbed.Fabric{Transport: c.transport}).IsBuilt() {
		c.transport = "tcp"
	}
	c.unlucky, c.after = c.random.IntN(len(c.nodes)), c.moment()
	switch call, kind := []string{"send", "read", "adapter", "ibv_reg_mr"}[c.random.IntN(4)], c.random.IntN(12); {
	case kind == 0 && (c.transport == "tcp" || c.transport == "verbs"):
		c.mishap = useUpDescriptors
	case kind < 4 && c.transport == "verbs":
		c.mishap = func() error { return os.Setenv("MOCK_FAIL", call) }
	}
	return c
}

func (c *chaos) moment() time.Duration {
	return time.Duration(c.random.ExpFloat64() * float64(15*time.Millisecond))
}

func (c *chaos) job() job {
	return job{
		size: len(c.nodes), main: c.play,
		env: []string{
			fmt.Sprint("SEED=", c.seed), "TUTTI_START_TIMEOUT=3s", "TUTTI_LINK_TIMEOUT=2s", "GOMAXPROCS=2",
			"TUTTI_TRANSPORT=shm," + c.transport, "UCX_TLS=tcp", "FI_PROVIDER=tcp", "MOCK_FAIL=",
			[]string{"TUTTI_SHM_PER_RANK=2M", "TUTTI_SHM_PER_RANK=4M"}[c.seed%2],
		},
		before: func(rank int) error { return os.Setenv("TUTTI_NODE", strconv.Itoa(c.nodes[rank])) },
	}
}

func (c *chaos) run(t *testing.T, mock string) {
	cut := testbed.Loopback(t)
	j, places := c.job(), []string{"/dev/shm", t.TempDir()}
	testbed.Tmpfs(t, 1<<20, places...)
	j.env = append(j.env, "TMPDIR="+places[1])
	if c.transport == "verbs" {
		testbed.MockPorts(t)
		j.env = append(j.env, "LD_LIBRARY_PATH="+mock)
	}
	ranks := j.start(t)
	if c.random.IntN(6) > 0 {
		awaitReady(t, ranks[0])
	}
	var killed []int
	wasCut := c.mishap != nil // to its peers, the unlucky rank may look so
	for range 1 + c.random.IntN(3) {
		time.Sleep(c.moment())
		switch victim, blow := c.random.IntN(len(ranks)), c.random.IntN(12); {
		case blow < 6:
			killed = append(killed, victim)
			ranks[victim].kill()
		case blow < 9:
			_ = ranks[victim].cmd.Process.Signal(syscall.SIGSTOP) // it may have ended
			time.AfterFunc(time.Duration(c.random.IntN(300))*time.Millisecond, func() { _ = ranks[victim].cmd.Process.Signal(syscall.SIGCONT) })
		case blow < 11: // these do nothing but interrupt system calls
			for range 50 {
				_ = ranks[victim].cmd.Process.Signal([]os.Signal{syscall.SIGWINCH, syscall.SIGCHLD, syscall.SIGURG}[c.random.IntN(3)])
				time.Sleep(100 * time.Microsecond)
			}
		default:
			wasCut = true
			cut()
		}
	}
	c.judge(t, ranks, killed, wasCut)
	for _, dir := range places {
		if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
			t.Errorf("%s holds %v (%v)", dir, entries, err)
		}
	}
}

// Seldom, a library crashes a process whose peer has died. To the others that is one more death. The manual has these two.
var knownCrashes = map[string]*regexp.Regexp{
	"ucx": regexp.MustCompile(`tcp_\w+\.c:\d+ +Assertion`),
	"ofi": regexp.MustCompile(`SIGSEGV.*\n.* addr=0x0\n(?:.*\n){5}.*_Cfunc_native_start(?:.*\n){6}.*\(\*Transport\)\.fetch\(`),
}

func (c *chaos) judge(t *testing.T, ranks []*process, killed []int, wasCut bool) {
	endings := map[string]bool{}
	for rank, p := range ranks {
		select {
		case <-p.exited:
		case <-time.After(patience + promptly):
			t.Fatalf("nodes %v: rank %d hangs:\n%s", c.nodes, rank, p.stderr())
		}
		log := p.stderr()
		_, members, finished := strings.Cut(log, "finished with ")
		switch {
		case slices.Contains(killed, rank) && !strings.Contains(log, "wrong"), strings.Contains(log, "cannot start"):
		case len(killed) > 0 && knownCrashes[c.transport] != nil && knownCrashes[c.transport].MatchString(log):
		case wasCut && strings.Contains(log, "was cut off from the others, and they have gone on without it"):
		case rank == c.unlucky && c.mishap != nil && strings.Contains(log, "shrink: ") && !strings.Contains(log, "deadline"):
		case finished && p.cmd.ProcessState.Success():
			endings[members] = true
		default:
			t.Errorf("nodes %v, killed %v, cut %v: rank %d: %v:\n%s", c.nodes, killed, wasCut, rank, p.cmd.ProcessState, log)
		}
	}
	if len(endings) > 1 && !wasCut {
		t.Errorf("nodes %v, killed %v: the survivors disagree: %v", c.nodes, killed, endings)
	}
}

// play makes the steps, and shrinks after each failure. It ends with a Shrink too, which all survivors take part in
// whether or not their last step has failed.
func (c *chaos) play(ctx context.Context, world *tutti.Comm) (err error) {
	if ready(); c.mishap != nil && world.Rank() == c.unlucky {
		time.AfterFunc(c.after, func() { _ = c.mishap() }) // a rank that is spared is judged all the same
	}
	for finished := false; !finished; {
		err = c.steps(ctx, world)
		if !survivable(err) {
			return fmt.Errorf("wrong: %w", err)
		}
		size := world.Size()
		if world, err = world.Shrink(ctx); err != nil {
			return err
		}
		finished = world.Size() == size
	}
	var members []int
	for rank := range world.Size() {
		members = append(members, world.WorldRank(rank))
	}
	fmt.Fprintln(os.Stderr, "finished with", members)
	return errors.Join(world.Close(), noSocketIsLeft())
}

func survivable(err error) bool {
	return err == nil || (errors.Is(err, tutti.ErrLost) || errors.Is(err, tutti.ErrBroken)) &&
		!errors.Is(err, tutti.ErrMismatch) && !strings.Contains(err.Error(), "deadline")
}

func (c *chaos) steps(ctx context.Context, world *tutti.Comm) (err error) {
	r := rand.New(rand.NewPCG(c.seed, uint64(world.Size())))
	for step := 0; step < chaosSteps && err == nil; step++ {
		n, colors := []int{0, 1, 100, 5000, 30_000}[r.IntN(5)], 1+r.IntN(2)
		// Ranks differ in whether they poll or wait.
		switch polls := (r.IntN(2)+world.Rank())%2 == 0; r.IntN(7) {
		case 0:
			err = shift(n)(ctx, world)
		case 1:
			err = finish(ctx, polls, world.Go(collectives(n)), world.Go(collectives(1)))
		case 2:
			err = collectives(n)(ctx, world)
		case 3:
			err = overlappedShift(n, polls)(ctx, world)
		case 4:
			err = probedShift(n, polls)(ctx, world)
		case 5:
			err = halos(n, polls)(ctx, world)
		default:
			var part *tutti.Comm
			if part, err = world.Split(ctx, world.Rank()%colors, -world.Rank()); err == nil {
				err = errors.Join(collectives(n)(ctx, part), part.Close())
			}
		}
	}
	return err
}

func noSocketIsLeft() error {
	for fd := 3; fd < 256; fd++ {
		var file unix.Stat_t
		target, _ := os.Readlink(fmt.Sprint("/proc/self/fd/", fd))
		if unix.Fstat(fd, &file) == nil && (file.Mode&unix.S_IFMT == unix.S_IFSOCK || strings.Contains(target, "memfd")) {
			return fmt.Errorf("descriptor %d (%s) is still open", fd, target)
		}
	}
	return nil
}
