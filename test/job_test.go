package test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/launcher"
	"github.com/tutti/tutti/internal/testbed"
)

// A job describes the ranks of a test, which may have only one.
//
// Each rank runs the test from its beginning. When it comes to start, run or launch, it plays its part and exits.
// So what a test does before that call happens in every rank, and what it does afterwards only in the test itself.
type job struct {
	size  int
	env   []string
	tmpfs int // if set, /dev/shm and $TMPDIR are the job's own file systems, of so many bytes

	each   func(rank int)       // runs in the test before it starts a rank by hand, if set
	before func(rank int) error // runs before Init, if set
	main   rankFunc             // a rank exits with status 0 if this returns nil
}

type rankFunc = func(ctx context.Context, world *tutti.Comm) error

const (
	rankMarker = "RANK_OF_TEST"
	patience   = 2 * time.Minute // ends a rank that hangs, with an error that says where
)

// start starts the ranks by hand, with no launcher to end one when another fails.
func (j job) start(t *testing.T) []*process {
	t.Helper()
	j.playIfRank()
	env := j.environ(t)
	key := launcher.NewSecret()
	ranks := make([]*process, j.size)
	for rank := range ranks {
		if j.each != nil {
			j.each(rank)
		}
		cmd := exec.Command(os.Args[0], only(t))
		cmd.Env = slices.Concat([]string{fmt.Sprint("TUTTI_RANK=", rank), fmt.Sprint("TUTTI_SIZE=", j.size), "TUTTI_JOB_KEY=" + key}, env)
		ranks[rank] = startProcess(t, fmt.Sprint("rank ", rank), cmd)
	}
	return ranks
}

// run starts the ranks, requires all to succeed, and returns what they printed on stderr, in the order of ranks.
func (j job) run(t *testing.T) (stderr string) {
	t.Helper()
	ranks := j.start(t)
	succeed(t, ranks...)
	for _, rank := range ranks {
		stderr += rank.stderr()
	}
	return stderr
}

// launch starts the ranks with `tutti run`.
func (j job) launch(t *testing.T, flags ...string) *process {
	t.Helper()
	j.playIfRank()
	cmd := testbed.TuttiRun(t, j.size, append(flags, os.Args[0], only(t))...)
	cmd.Env = j.environ(t)
	return startProcess(t, "tutti run", cmd)
}

func (j job) environ(t *testing.T) []string {
	t.Helper()
	if j.tmpfs > 0 {
		t.Setenv("TMPDIR", t.TempDir())
		testbed.Tmpfs(t, j.tmpfs, "/dev/shm", os.TempDir())
	}
	return slices.Concat(testbed.Environ(), j.env, []string{rankMarker + "=1"})
}

// only returns the flag that selects just this test.
func only(t *testing.T) string {
	return "-test.run=^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
}

func isRank() bool { return os.Getenv(rankMarker) != "" }

func (j job) playIfRank() {
	if !isRank() {
		return
	}
	if err := j.play(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func (j job) play() error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if j.before != nil {
		rank, err := strconv.Atoi(os.Getenv("TUTTI_RANK"))
		if err = errors.Join(err, j.before(rank)); err != nil {
			return err
		}
	}
	world, err := tutti.Init(ctx)
	if err != nil {
		return err
	}
	return errors.Join(j.main(ctx, world), world.Close())
}

// ready tells the test that this rank has come so far.
func ready() { fmt.Println("ready") }

// stayBusy keeps a rank out of Tutti until the test releases it.
func stayBusy() error {
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}
