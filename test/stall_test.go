package test

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/testbed"
)

func TestAStallIsOneLineAndPsShowsTheStraggler(t *testing.T) {
	const late = 2
	ranks := job{size: 4, env: []string{"TUTTI_STALL_WARNING=1s"}, main: inTurn(barrier, func(ctx context.Context, c *tutti.Comm) error {
		if ready(); c.Rank() == late {
			return inTurn(func(context.Context, *tutti.Comm) error { return stayBusy() }, bcastFrom(late))(ctx, c)
		}
		return bcastFrom(late)(ctx, c)
	})}.start(t)
	program := testbed.Build(t, "github.com/tutti/tutti/cmd/tutti")
	awaitReady(t, ranks...)
	testbed.Stop(t, ranks[late].cmd.Process)

	pid := func(rank int) int { return ranks[rank].cmd.Process.Pid }
	want := regexp.MustCompile(fmt.Sprintf(`(?s)\n1 +%d .* has waited \S+ for rank 2 in call 2 on world, bcast\(root 2, 800024 B\)\n`+
		`2 +%d [^\n]* stopped \(straggler`, pid(1), pid(late)))
	var shown []byte
	var said string
	for start := time.Now(); !want.Match(shown) || !strings.Contains(said, "rank 2 is not waiting"); time.Sleep(100 * time.Millisecond) {
		var err error
		shown, err = exec.CommandContext(t.Context(), program, "ps").Output()
		said = ranks[0].stderr() + ranks[1].stderr() + ranks[3].stderr()
		if check(t, err); time.Since(start) > 3*promptly {
			t.Fatalf("the ranks say:\n%s\nps shows:\n%s", said, shown)
		}
	}
	if wantWords(t, said, "has waited 1s for rank 2 in call 2 on world"); strings.Count(said, "\n") != 1 {
		t.Errorf("there should be one line:\n%s", said)
	}
	check(t, ranks[late].cmd.Process.Signal(syscall.SIGCONT))
	ranks[late].release()
	succeed(t, ranks...)
}

func TestSurvivorsGoOnWithoutRankZeroUnderKeepGoing(t *testing.T) {
	job{size: 4, main: func(ctx context.Context, world *tutti.Comm) error {
		if world.Rank() == 0 {
			return syscall.Kill(syscall.Getpid(), syscall.SIGKILL)
		}
		failure := barrier(ctx, world)
		rest, err := world.Shrink(ctx)
		if err == nil {
			err = everything(ctx, rest)
		}
		if err != nil || failure == nil {
			return fmt.Errorf("the barrier gave %q, and then: %w", fmt.Sprint(failure), err)
		}
		println("rank", rest.Rank(), "of", rest.Size(), "was", rest.WorldRank(rest.Rank()))
		return rest.Close()
	}}.launch(t, "--keep-going", "--nodes=2").exits(t, 3*promptly, 128+9, "rank 0 of 3 was 1", "rank 1 of 3 was 2", "rank 2 of 3 was 3")
}
