package hosts

import (
	"syscall"
	"testing"
	"time"

	"github.com/tutti/tutti/internal/testbed"
)

func TestKilledRankEndsAllAndIsNamed(t *testing.T) {
	c := cluster(t, 3)
	// The shells keep the peers' failures from overtaking the first on the way to the launcher.
	job := c.Head.Start(t, `tutti run -n 6 --hosts cn1,cn2,cn3 sh -c '
		if [ $TUTTI_RANK = 3 ]; then echo $$ >victim; exec probe spin; fi; probe spin; sleep 100'`)
	job.Await("spinning", 6)
	c.Hosts[1].Do(t, "kill -KILL $(cat victim)")
	job.Wait().Expect(137, `tutti: rank 0.*: rank 3 on cn2 `, `tutti: rank 3 on cn2 was killed by SIGKILL\n\z`)
	awaitClean(t, c)
}

func TestKeepGoingLetsRanksOnEveryHostFinish(t *testing.T) {
	c := cluster(t, 2)
	c.Head.Run(t, `tutti run -n 4 --hosts cn1,cn2 --keep-going sh -c '
		[ $TUTTI_RANK = 3 ] && exit 7; sleep 3; echo $TUTTI_RANK done; exit $((TUTTI_RANK == 1))'`).
		Expect(7, "0 done", "1 done", "2 done", "rank 3 on cn2 exited with status 7\ntutti: rank 1 on cn1 exited with status 1")
}

func TestSignalsReachEveryHost(t *testing.T) {
	c := cluster(t, 2)
	job := c.Head.Start(t, `exec tutti run -n 4 --hosts head,cn1,cn2 sh -c '
		trap "echo USR1" USR1; trap "echo TERM; exit 5" TERM; echo ready; while :; do sleep 0.05 & wait; done'`)
	job.Await("ready", 4)
	job.Signal(syscall.SIGUSR1)
	job.Await("USR1", 4)
	job.Signal(syscall.SIGTERM)
	job.Await("TERM", 4)
	job.Wait().Expect(5)
}

func TestInterruptedOrKilledLauncherLeavesNothing(t *testing.T) {
	c := cluster(t, 2)
	for sig, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		job := c.Head.Start(t, `exec env --default-signal=INT tutti run -n 4 --hosts cn1,cn2 sh -c 'setsid sleep 1000 & exec probe sleep'`)
		job.Await("sleeping", 4)
		job.Signal(sig)
		job.Wait().Expect(status)
		awaitClean(t, c)
	}
}

func TestInterruptEndsALoginThatHangs(t *testing.T) {
	c := cluster(t, 2)
	c.Write(t, ".bashrc", `[ $HOSTNAME = cn2 ] && touch stuck && read`)
	job := c.Head.Start(t, "exec tutti run --hosts cn1,cn2 --host-timeout 1h probe")
	c.Head.Do(t, "until [ -e stuck ]; do sleep 0.02; done")
	job.Signal(syscall.SIGTERM)
	job.Wait().Expect(143)
	awaitClean(t, c)
}

func TestSuspendedLauncherIsNotLost(t *testing.T) {
	c := cluster(t, 2)
	job := c.Head.Start(t, `exec tutti run --hosts cn1,cn2 --host-timeout 4s sh -c 'echo $$ >/run/pid; echo ready; exec sleep 3'`)
	job.Await("ready", 2)
	job.Signal(syscall.SIGTSTP)
	c.Hosts[1].Do(t, "until grep -q stopped /proc/$(cat /run/pid)/status; do sleep 0.02; done")
	time.Sleep(6 * time.Second)
	job.Signal(syscall.SIGCONT)
	job.Wait().Expect(0)
}

// To the host that is cut off, it is the launcher that is lost.
func TestHostThatIsCutOffEndsTheJobOnBothSides(t *testing.T) {
	c := cluster(t, 2)
	job := c.Head.Start(t, "tutti run -n 4 --hosts cn1,cn2 --host-timeout 4s probe sleep")
	job.Await("sleeping", 4)
	c.Hosts[1].Cut(t)
	job.Wait().Expect(1, "lost cn2 and its ranks: no answer for 4s")
	awaitClean(t, c)
}

func TestKilledAgentOrKeeperEndsTheJob(t *testing.T) {
	c := cluster(t, 2)
	for victim, want := range map[string]string{
		"$(cut -d' ' -f4 /proc/$(cat /run/keeper)/stat)": "lost cn2 and its ranks: ssh exited",
		"$(cat /run/keeper)":                             "on cn2: the job's keeper process was killed by SIGKILL",
	} {
		job := c.Head.Start(t, `tutti run --hosts cn1,cn2 sh -c 'echo $PPID >/run/keeper; sleep 1000 & exec probe sleep'`)
		job.Await("sleeping", 2)
		c.Hosts[1].Do(t, "kill -KILL "+victim)
		job.Wait().Expect(testbed.Failure, want)
		awaitClean(t, c)
	}
}
