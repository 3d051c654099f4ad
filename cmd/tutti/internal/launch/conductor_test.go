package launch

import (
	"strings"
	"testing"
)

// onHosts gives a job two hosts, which a stand-in for ssh finds on this machine. Real ones are tested in test/hosts.
func onHosts(job Job) Job {
	job.HostList, job.SSH = []string{"127.0.0.2,127.0.0.3"}, `sh -c 'echo Welcome to $0; eval "$1"'`
	return job
}

func TestFailureOnOneHostEndsTheOther(t *testing.T) {
	t.Parallel()
	job := onHosts(script(4, `
		echo $TUTTI_HOST; touch $DIR/$TUTTI_RANK
		[ $TUTTI_RANK = 3 ] || exec sleep 100
		until [ $(ls $DIR | wc -l) = 4 ]; do sleep 0.01; done; exit 7`))
	job.TagOutput = true
	expect(t, run(t, job).sorted(), outcome{
		7, "[0] 127.0.0.2\n[1] 127.0.0.2\n[2] 127.0.0.3\n[3] 127.0.0.3\n", "tutti: rank 3 on 127.0.0.3 exited with status 7\n",
	})
}

func TestAbortOnOneHostYieldsOnlyToAFailureOfTheRanksOwn(t *testing.T) {
	t.Parallel()
	for end, status := range map[string]int{"sleep 0.2; exit 7": 7, "exec sleep 100": 86} {
		job := onHosts(script(2, `
			if [ $TUTTI_RANK = 0 ]; then touch $DIR/gone; exit 86; fi
			until [ -e $DIR/gone ]; do sleep 0.01; done; `+end))
		if got := run(t, job); got.status != status {
			t.Errorf("%s: got %#v", end, got)
		}
	}
}

func TestKeepGoingOutlastsALostHost(t *testing.T) {
	t.Parallel()
	job := onHosts(script(2, `
		if [ $TUTTI_RANK = 1 ]; then kill -KILL $(cut -d' ' -f4 /proc/$PPID/stat); exec sleep 100; fi
		sleep 2; echo done`))
	job.KeepGoing = true
	if got := run(t, job); got.status != 1 || got.stdout != "done\n" || !strings.HasPrefix(got.stderr, "tutti: lost 127.0.0.3 and its ranks") {
		t.Errorf("got %#v", got)
	}
}

func TestManyRefusalsAreCounted(t *testing.T) {
	t.Parallel()
	job := script(0, "true")
	job.HostList, job.SSH = []string{"127.0.0.2,127.0.0.3,127.0.0.4,127.0.0.5,127.0.0.6,127.0.0.7"}, "false"
	if status, err := Run(t.Context(), job); status != 1 || err == nil || !strings.HasSuffix(err.Error(), "\ntutti: and on 2 more") {
		t.Errorf("got %d, %v", status, err)
	}
}
