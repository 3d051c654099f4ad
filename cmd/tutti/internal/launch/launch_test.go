package launch

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti/internal/launcher"
)

func TestRanksShareAFreshKey(t *testing.T) {
	t.Setenv(RankVar, "7")
	t.Setenv(keyVar, "stale")
	job := Job{Ranks: 2, Command: []string{"env"}}
	var keys []string
	for range 2 {
		got := regexp.MustCompile(`(?m)^TUTTI_(RANK|SIZE|JOB_KEY)=.*`).FindAllString(run(t, job).stdout, -1)
		slices.Sort(got)
		key := got[0]
		want := []string{key, key, "TUTTI_RANK=0", "TUTTI_RANK=1", "TUTTI_SIZE=2", "TUTTI_SIZE=2"}
		if !slices.Equal(got, want) || !regexp.MustCompile(`^TUTTI_JOB_KEY=[0-9a-f]{64}$`).MatchString(key) {
			t.Fatalf("got %q", got)
		}
		keys = append(keys, key)
	}
	if keys[0] == keys[1] {
		t.Error("two jobs got one key")
	}
}

func TestArgumentsAndVariablesArriveUnchanged(t *testing.T) {
	t.Setenv("KEPT", "as it was")
	t.Setenv("REPLACED", "old")
	job := script(1, `printf '<%s>' "$KEPT" "$REPLACED" "$@"`)
	job.Command = append(job.Command, "sh", "", "-n", "a b\n\xff")
	job.Export = []string{"KEPT", "REPLACED=a=b,c"}
	expect(t, run(t, job), outcome{stdout: "<as it was><a=b,c><><-n><a b\n\xff>"})
}

func TestManyRanksAllRun(t *testing.T) {
	var want outcome
	for rank := range 256 {
		want.stdout += fmt.Sprintln(rank)
	}
	expect(t, run(t, script(256, `echo $TUTTI_RANK`)).sorted(), want.sorted())
}

func TestBadJobNamesCauseAndCure(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("data", nil, 0o644))
	for _, c := range []struct {
		change func(*Job)
		status int
		want   string
	}{
		{func(j *Job) { j.Ranks = 0 }, 2, "from 1 to 4096"},
		{func(j *Job) { j.Ranks = 1 << 30 }, 2, "from 1 to 4096"},
		{func(j *Job) { j.Bind = "socket" }, 2, "use --bind cores"},
		{func(j *Job) { j.CPUsPerRank = -1 }, 2, "at least 1"},
		{func(j *Job) { j.CPUsPerRank = 1 << 62 }, 2, "do not fit"},
		{func(j *Job) { j.CPUsPerRank, j.Bind = 1, BindNone }, 2, "drop one"},
		{func(j *Job) { j.Export = []string{"=1"} }, 2, "no variable name"},
		{func(j *Job) { j.Export = []string{"NOT_SET_HERE"} }, 2, "write -x NOT_SET_HERE=value"},
		{func(j *Job) { j.Export = []string{keyVar + "=secret"} }, 2, "-x TUTTI_JOB_KEY: the launcher sets"},
		{func(j *Job) { j.HostTimeout = 1 }, 2, "give at least 2s"},
		{func(j *Job) { j.Export = []string{"PATH=/nowhere"} }, 127, "sh is not in PATH"},
		{func(j *Job) { j.Command = nil }, 2, "no program"},
		{func(j *Job) { j.Command = []string{"no-such-program"} }, 127, "not in PATH"},
		{func(j *Job) { j.Command = []string{"data"} }, 127, "write ./data"},
		{func(j *Job) { j.Command = []string{"main.go"} }, 127, "go build -o prog main.go"},
		{func(j *Job) { j.Command = []string{"./missing"} }, 127, "does not exist"},
		{func(j *Job) { j.Command = []string{"./data"} }, 126, "chmod +x ./data"},
		{func(j *Job) { j.Command = []string{"./data/x"} }, 126, "not a directory"},
		{func(j *Job) { j.Command = []string{"./"} }, 126, "is a directory"},
	} {
		job := script(4, "true")
		c.change(&job)
		if status, err := Run(t.Context(), job); status != c.status || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("got %d, %v; want %d, %q", status, err, c.status, c.want)
		}
	}
}

func TestFileThatIsNoProgramIsReportedOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "script")
	must(t, os.WriteFile(path, []byte("echo\n"), 0o755))
	expect(t, run(t, Job{Ranks: 3, Command: []string{path}}), outcome{
		status: 126,
		stderr: "tutti: cannot start rank 0: " + path +
			": exec format error; build it for this machine, or give the script a #! line\n",
	})
}

func TestOnlyRankZeroReadsStdin(t *testing.T) {
	r, w, err := os.Pipe()
	must(t, err)
	defer r.Close()
	fmt.Fprintln(w, "input")
	w.Close()
	job := script(2, `
		if [ $TUTTI_RANK = 0 ]; then until [ -e $DIR/read ]; do sleep 0.01; done; fi
		cat; touch $DIR/read`)
	job.Stdin, job.TagOutput = r, true
	expect(t, run(t, job), outcome{stdout: "[0] input\n"})
}

func TestTerminalAnswersAPromptAndInterrupts(t *testing.T) {
	t.Parallel()
	keyboard, terminal := openTerminal(t)
	l := startLauncher(t, 1, `[ -t 0 ] && printf 'name? ' && read name && echo "hello $name" && read never`,
		func(cmd *exec.Cmd) { cmd.Stdin, cmd.SysProcAttr.Setctty = terminal, true })
	l.await("name? ")
	fmt.Fprintln(keyboard, "you")
	l.await("hello you\n")
	if signal.Ignored(unix.SIGINT) {
		t.Skip("the tests were started with SIGINT ignored, which the job inherits")
	}
	fmt.Fprint(keyboard, "\x03")
	if status := l.status(); status != 130 {
		t.Errorf("status %d after Ctrl-C", status)
	}
}

func openTerminal(t *testing.T) (keyboard, terminal *os.File) {
	t.Helper()
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { keyboard.Close() })
	must(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	n, err := unix.IoctlGetUint32(int(keyboard.Fd()), unix.TIOCGPTN)
	must(t, err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", n), os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	t.Cleanup(func() { terminal.Close() })
	return keyboard, terminal
}

func TestFirstFailureGivesTheStatusAndPeersMaySpeak(t *testing.T) {
	t.Parallel()
	for end, want := range map[string]outcome{
		"exit 7":        {7, "peer lost\n", "tutti: rank 1 exited with status 7\n"},
		"kill -KILL $$": {137, "peer lost\n", "tutti: rank 1 was killed by SIGKILL\n"},
	} {
		expect(t, run(t, script(2, `
			if [ $TUTTI_RANK = 1 ]; then echo $$ >$DIR/pid; `+end+`; fi
			until [ -s $DIR/pid ] && [ ! -e /proc/$(cat $DIR/pid) ]; do sleep 0.01; done
			echo peer lost; exit 9`)), want)
	}
}

func TestKeepGoingLetsPeersFinishAndNamesEachFailure(t *testing.T) {
	t.Parallel()
	job := script(3, `[ $TUTTI_RANK = 1 ] && exit 7; sleep 2; echo done; exit $TUTTI_RANK`)
	job.KeepGoing = true
	expect(t, run(t, job), outcome{7, "done\ndone\n", "tutti: rank 1 exited with status 7\ntutti: rank 2 exited with status 2\n"})
}

func TestMinRanksTellsARecoveredJobFromAFailedOne(t *testing.T) {
	t.Parallel()
	for least, want := range map[int]outcome{
		2: {0, "", "the job has succeeded: 2 of 3 ranks finished, and --min-ranks is 2\n"},
		3: {7, "", "the job has failed: 2 of 3 ranks finished, and --min-ranks is 3\n"},
	} {
		const losesOne = `exit $((7 * (TUTTI_RANK == 1)))`
		for _, job := range []Job{script(3, losesOne), onHosts(script(3, losesOne))} {
			job.MinRanks = least
			if got := run(t, job); got.status != want.status || !strings.HasSuffix(got.stderr, "status 7\ntutti: "+want.stderr) {
				t.Errorf("got %#v, want %#v", got, want)
			}
		}
	}
}

func TestAbortEndsAJobThatKeepsGoing(t *testing.T) {
	t.Parallel()
	job := script(2, fmt.Sprintf(`[ $TUTTI_RANK = 1 ] && exit %d; exec sleep 1000`, launcher.StatusAborted))
	job.KeepGoing = true
	expect(t, run(t, job), outcome{86, "", "tutti: rank 1 aborted the job\n"})
}

func TestRankThatFailedIsBlamedBeforeOneThatAborted(t *testing.T) {
	t.Parallel()
	for end, want := range map[string]outcome{
		"exit 2":        {2, "", "tutti: rank 0 aborted the job\ntutti: rank 1 exited with status 2\n"},
		"kill -KILL $$": {137, "", "tutti: rank 0 aborted the job\ntutti: rank 1 was killed by SIGKILL\n"},
		"exit 86":       {86, "", "tutti: rank 0 aborted the job\n"},
	} {
		job := script(2, `
			if [ $TUTTI_RANK = 0 ]; then echo $$ >$DIR/pid; exit 86; fi
			until [ -s $DIR/pid ] && [ ! -e /proc/$(cat $DIR/pid) ]; do sleep 0.01; done; `+end)
		expect(t, run(t, job), want)
	}
}

func TestStubbornPeerIsTerminatedThenKilled(t *testing.T) {
	t.Parallel()
	got := run(t, script(2, `
		if [ $TUTTI_RANK = 1 ]; then until [ -e $DIR/ready ]; do sleep 0.01; done; exit 3; fi
		trap 'echo TERM' TERM; touch $DIR/ready
		while :; do sleep 100 & wait; done`))
	expect(t, got, outcome{3, "TERM\n", "tutti: rank 1 exited with status 3\n"})
}

func TestSignalsReachEveryRank(t *testing.T) {
	t.Parallel()
	l := startLauncher(t, 2, `
		trap 'echo USR1' USR1; trap 'echo TERM; exit 5' TERM
		echo ready; while :; do sleep 0.05 & wait; done`)
	l.await("ready\nready\n")
	l.signal(unix.SIGUSR1)
	l.await("USR1\nUSR1\n")
	l.signal(unix.SIGTERM)
	l.await("TERM\nTERM\n")
	if status := l.status(); status != 5 {
		t.Errorf("status %d, want the ranks' own 5", status)
	}
}

func TestSuspendingTheLauncherSuspendsTheRanks(t *testing.T) {
	t.Parallel()
	l := startLauncher(t, 2, `echo $$; exec sleep 100`)
	pids := append(l.pids(2), l.Process.Pid)
	l.signal(unix.SIGTSTP)
	awaitState(t, "T", pids...)
	l.signal(unix.SIGCONT)
	awaitState(t, "S", pids...)
}

func TestCancelledContextEndsTheJob(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if status, err := Run(ctx, script(2, "sleep 100")); status != 143 || err != nil {
		t.Errorf("got %d, %v", status, err)
	}
}

// daemon starts an orphan with its own session and an empty environment, which ignores SIGTERM and prints its id.
const daemon = `(trap '' TERM; setsid env -i sleep 100 & echo $!)`

func TestNothingOutlivesASuccessfulJob(t *testing.T) {
	t.Parallel()
	got := run(t, script(2, daemon))
	pids := strings.Fields(got.stdout)
	if got.status != 0 || len(pids) != 2 {
		t.Fatalf("got %#v", got)
	}
	for _, text := range pids {
		if pid, _ := strconv.Atoi(text); state(pid) != "" {
			t.Errorf("process %d is left", pid)
		}
	}
}

func TestNothingOutlivesAKilledLauncher(t *testing.T) {
	t.Parallel()
	l := startLauncher(t, 2, daemon+`; sleep 100 & echo $! $$ $PPID; wait`)
	pids := l.pids(8)
	must(t, unix.Kill(-l.Process.Pid, unix.SIGKILL))
	awaitState(t, "", pids...)
}

func TestNothingOutlivesAKilledLauncherWhoseOutputIsStuck(t *testing.T) {
	t.Parallel()
	l := startLauncher(t, 1, `echo $$ $PPID; exec yes`)
	pids := l.pids(2)
	awaitState(t, "S", pids[0])
	l.signal(unix.SIGKILL)
	awaitState(t, "", pids...)
}

func TestNothingOutlivesAKilledKeeper(t *testing.T) {
	t.Parallel()
	l := startLauncher(t, 1, `sleep 100 & echo $PPID $$ $!; wait`)
	pids := l.pids(3)
	must(t, unix.Kill(pids[0], unix.SIGKILL))
	l.await("the job's keeper process was killed by SIGKILL")
	if status := l.status(); status != 137 {
		t.Errorf("status %d", status)
	}
	awaitState(t, "", pids...)
}
