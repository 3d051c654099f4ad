package test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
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

var chaosRuns = flag.Int("chaos", 36, "how many seeds TestChaos tries")

// TestChaos runs random programs while ranks are killed, stopped and cut off at random moments, start-up included.
// Survivors shrink and go on. None may hang, get a wrong result, disagree on who is left, or leave anything behind.
func TestChaos(t *testing.T) {
	if isRank() {
		seed, _ := strconv.ParseUint(os.Getenv("SEED"), 10, 64) // the test has set it
		newChaos(seed).job().playIfRank()
	}
	for seed := range uint64(*chaosRuns) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			newChaos(seed).run(t)
		})
	}
}

// A chaos is all that follows from a seed.
type chaos struct {
	seed   uint64
	random *rand.Rand
	nodes  []int // by rank
}

const chaosSteps = 30

func newChaos(seed uint64) *chaos {
	c := &chaos{seed: seed, random: rand.New(rand.NewPCG(seed, 0))}
	nodes := 1 + c.random.IntN(3)
	for range 3 + c.random.IntN(3) {
		c.nodes = append(c.nodes, c.random.IntN(nodes))
	}
	return c
}

func (c *chaos) job() job {
	return job{
		size: len(c.nodes), main: c.play,
		env:    []string{fmt.Sprint("SEED=", c.seed), "TUTTI_START_TIMEOUT=3s", "TUTTI_LINK_TIMEOUT=2s", "GOMAXPROCS=2"},
		before: func(rank int) error { return os.Setenv("TUTTI_NODE", strconv.Itoa(c.nodes[rank])) },
	}
}

func (c *chaos) run(t *testing.T) {
	cut := testbed.Loopback(t)
	j, places := c.job(), []string{"/dev/shm", t.TempDir()}
	testbed.Tmpfs(t, 1<<20, places...)
	j.env = append(j.env, "TMPDIR="+places[1])
	ranks := j.start(t)
	if c.random.IntN(6) > 0 {
		awaitReady(t, ranks[0])
	}
	var killed []int
	wasCut := false
	for range 1 + c.random.IntN(3) {
		time.Sleep(time.Duration(c.random.ExpFloat64() * float64(15*time.Millisecond)))
		switch victim, blow := c.random.IntN(len(ranks)), c.random.IntN(10); {
		case blow < 6:
			killed = append(killed, victim)
			ranks[victim].kill()
		case blow < 9:
			_ = ranks[victim].cmd.Process.Signal(syscall.SIGSTOP) // it may have ended
			time.AfterFunc(time.Duration(c.random.IntN(300))*time.Millisecond, func() { _ = ranks[victim].cmd.Process.Signal(syscall.SIGCONT) })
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
	ready()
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
