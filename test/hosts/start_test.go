package hosts

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/testbed"
)

func TestHostfilePlacesRanksAndNamesUsers(t *testing.T) {
	c := cluster(t, 3)
	c.Write(t, "hosts", "# Open MPI\ncn1 slots=2\ncn2   slots=4 max_slots=8   # the big one\n\nalice@cn3 slots=1\n")
	c.Head.Run(t, `tutti run --hostfile hosts sh -c 'echo $TUTTI_RANK $USER@$(uname -n) && exec probe'`).ExpectLines(
		"0 root@cn1", "1 root@cn1", "2 root@cn2", "3 root@cn2", "4 root@cn2", "5 root@cn2", "6 alice@cn3", "7 ranks agree")
}

func TestArgumentsEnvironmentAndDirectoryArriveUnchanged(t *testing.T) {
	c := cluster(t, 1)
	const awkward = "a 'b' \"c\" $(d) `e` \\ * ; \n \xff"
	c.Write(t, "it's here/value", awkward)
	c.Write(t, "it's here/bin/show", "#!/bin/sh\n"+`printf '<%s>' "$PWD" "$KEPT" "$SET" "$@"`)
	got := c.Head.Do(t, `cd "it's here" && cp "$(command -v tutti)" . && export KEPT="$(cat value)" PATH="bin:$PATH" &&
		./tutti run --hosts cn1 -x SET=a=b show "$KEPT" '' -n`)
	if want := fmt.Sprintf("<%s/it's here><%s><a=b><%[2]s><><-n>", c.Home, awkward); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOneLoginForEachOtherHostAndNoSecretOnACommandLine(t *testing.T) {
	c := cluster(t, 3)
	c.Write(t, "logged", "#!/bin/sh\n"+`echo "$1" >>logins; exec ssh "$@"`)
	job := c.Hosts[0].Start(t, `tutti run --ssh ./logged --hosts cn1-pkey,cn2,cn3 --per-node 2 sh -c '
		echo $TUTTI_JOB_KEY | tee key; until [ -e seen ]; do sleep 0.05; done'`)
	job.Await("\n", 6)
	key := strings.TrimSpace(c.Head.Do(t, "until [ -s key ] && cat key; do :; done"))
	for _, h := range c.Hosts {
		if lines := strings.Join(h.CommandLines(), "\n"); strings.Contains(lines, key) || !strings.Contains(lines, "job-agent") {
			t.Errorf("the key is %s, and %s runs:\n%s", key, h.Name, lines)
		}
	}
	c.Write(t, "seen", "")
	job.Wait().ExpectLines(key, key, key, key, key, key)
	c.Head.Run(t, "cat logins").ExpectLines("cn2", "cn3")
}

func TestChattyLoginAndClosedLauncherDoNoHarm(t *testing.T) {
	c := cluster(t, 2)
	c.Write(t, ".bashrc", `echo Welcome; echo 'module: not found' >&2; printf '\033]0;title\007\0tutti'`)
	c.Head.Run(t, "ssh cn1 true").Expect(0, "Welcome")
	c.Head.Drop(t, "tcp sport != 22")
	if r := c.Head.Run(t, "tutti run -n 4 --hosts cn1,cn2 probe").ExpectLines("4 ranks agree"); r.Stderr != "" {
		t.Error(r)
	}
}

func TestLateRankZeroAndSecondInitFindTheTunnel(t *testing.T) {
	c := cluster(t, 2)
	c.Head.Run(t, `tutti run -n 4 --hosts cn1,cn2 sh -c '[ $TUTTI_RANK != 0 ] || sleep 2.5; exec probe again'`).
		ExpectLines("4 ranks agree", "4 ranks agree")
}

func TestEachHostSharesOutItsOwnCPUs(t *testing.T) {
	c := cluster(t, 2)
	const show = " --tag-output grep Cpus_allowed_list /proc/self/status"
	alone := strings.TrimSuffix(c.Head.Do(t, "tutti run -n 2"+show), "\n")
	second := strings.NewReplacer("[0]", "[2]", "[1]", "[3]").Replace(alone)
	c.Head.Run(t, "tutti run -n 4 --hosts cn1,cn2"+show).ExpectLines(strings.Split(alone+"\n"+second, "\n")...)
}

func TestHostThatCannotStartIsNamedAndNoRankRuns(t *testing.T) {
	c := cluster(t, 3)
	c.Hosts[2].Cut(t)
	c.Write(t, "other-version", "#!/bin/sh\n"+`printf '\0tutti job-agent 0\n'; cat`)
	// Only the head and cn1 have these.
	for _, h := range []*testbed.Host{c.Head, c.Hosts[0]} {
		h.Do(t, `mkdir /run/dir && ln -s "$(command -v tutti)" /run/link && cp /run/link /dev/shm/tutti && ln -s /bin/touch /run/touch`)
	}
	for _, bad := range []struct {
		script string
		status int
		want   string
	}{
		{"tutti run --hosts cn1,cn9 touch ran", 1, "cannot start on cn9: ssh exited with status 255 .*resolve.*check that `ssh cn9 true` works"},
		{"tutti run --hosts cn1,bob@cn2 touch ran", 1, "cannot start on cn2: .*Permission denied.*`ssh bob@cn2 true`"},
		{"tutti run --hosts cn1,cn2 --ssh 'ssh -p 23' touch ran", 1, "on cn1: .*port 23: Connection refused.*\n.*on cn2: .*refused"},
		{"tutti run --hosts cn1 --ssh no-such-ssh touch ran", 1, "no-such-ssh: not found"},
		{"tutti run --hosts cn1 --ssh ./other-version touch ran", 1, "another version of Tutti"},
		{"tutti run --hosts cn3 --host-timeout 2s touch ran", 1, "cannot start on cn3: no answer within 2s"},
		{"/dev/shm/tutti run --hosts cn1,cn2 touch ran", 127, "on cn2: /dev/shm/tutti cannot be run there .*install it at that path"},
		{"tutti run --hosts cn1,cn2 /run/touch ran", 127, "on cn2: /run/touch does not exist"},
		{"cd /run/dir; tutti run --hosts cn1,cn2 touch ~/ran", 1, "on cn2: cannot enter /run/dir"},
		{"tutti run --hosts=-Fnone touch ran", 2, "is not a host's name"},
	} {
		c.Head.Run(t, bad.script).Expect(bad.status, bad.want)
	}
	awaitClean(t, c)
	c.Head.Do(t, "test ! -e ran")
}

func TestModexIsTheSameAtTwoAndThirtyTwoRanksANode(t *testing.T) {
	c := cluster(t, 2)
	modex := func(perNode int) (entries, bytes int) {
		r := c.Head.Run(t, fmt.Sprintf("TUTTI_VERBOSE=1 tutti run --hosts cn1,cn2 --per-node %d probe", perNode))
		r.ExpectLines(fmt.Sprint(2*perNode, " ranks agree"))
		if _, err := fmt.Sscanf(regexp.MustCompile("modex .*").FindString(r.Stderr), "modex entries=%d bytes=%d", &entries, &bytes); err != nil {
			t.Fatal(r)
		}
		return entries, bytes
	}
	entries, bytes := modex(2)
	if e, b := modex(32); entries != 2 || bytes > 2*256 || e != entries || b != bytes {
		t.Errorf("%d entries of %d bytes in all at 2 ranks a node, and %d of %d at 32", entries, bytes, e, b)
	}
}

// It is not parallel, since it leaves no CPU for the tests that keep time.
func TestSixtyFourHosts(t *testing.T) {
	c := testbed.NewCluster(t, testbed.ClusterConfig{Hosts: 64})
	c.Head.Run(t, "TUTTI_VERBOSE=1 tutti run --hosts "+c.Names(testbed.Ethernet)+" probe").
		ExpectLines("64 ranks agree").Expect(0, "on 64 nodes", "modex entries=64 ")
}
