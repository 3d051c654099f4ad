package hosts

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/testbed"
)

// A diagnosis is the doctor's JSON, as a program outside would read it.
type diagnosis struct {
	Version int
	Healthy bool
	Nodes   []struct {
		Host     string
		Findings []struct{ Topic, State, Text string }
		Paths    []struct {
			To   string
			Ways []struct{ Address, Interface, Error string }
		}
	}
}

func diagnose(t *testing.T, h *testbed.Host, script string, status int) (d diagnosis) {
	t.Helper()
	r := h.Run(t, script+" --format json").Expect(status)
	if err := json.Unmarshal([]byte(r.Stdout), &d); err != nil || d.Version != 1 || d.Healthy != (status == 0) {
		t.Fatalf("%v: %v", err, r)
	}
	return d
}

func TestDoctorAloneCoversEveryTopic(t *testing.T) {
	c := cluster(t, 1)
	c.Hosts[0].Run(t, "TUTTI_VERBOS=1 tutti doctor").Expect(0, `\Acn1\n`, "launcher +ok +none", "settings +note +TUTTI_VERBOS .* TUTTI_VERBOSE",
		"cpus +ok +bound to", "shared memory +ok +memfd", "single copy ", `networks +ok .*eth0 10\.1\.0\.1, ib1\.00a0 10\.2\.0\.1`,
		"transports +ok +tcp", "mpi ", "No problem found")
}

func TestDoctorFailsForWhatWouldFailAJob(t *testing.T) {
	c := cluster(t, 1)
	c.Hosts[0].Do(t, "mount -t tmpfs -o size=64k small /dev/shm")
	for variables, topic := range map[string]string{
		"TUTTI_NET=ib7":           "networks",
		"TUTTI_SHM_BACKING=posix": "shared memory",
		"TUTTI_SHM_PER_RANK=lots": "settings",
		"OMPI_COMM_WORLD_SIZE=4":  "launcher",
	} {
		var problems []string
		for _, f := range diagnose(t, c.Hosts[0], variables+" tutti doctor", 1).Nodes[0].Findings {
			if f.State == "problem" {
				problems = append(problems, f.Topic)
			}
		}
		if strings.Join(problems, ", ") != topic {
			t.Errorf("%s: the problems are %q, want %s", variables, problems, topic)
		}
	}
}

func TestDoctorShowsEachWayBetweenHosts(t *testing.T) {
	c := cluster(t, 2)
	c.Block(t, testbed.Ethernet)
	var got []string
	for _, n := range diagnose(t, c.Head, "tutti doctor --hosts cn1,cn2", 0).Nodes {
		got = append(got, fmt.Sprint(n.Host, n.Paths))
	}
	const want = "cn1[{cn2 [{10.1.0.2  no answer} {10.2.0.2 ib1.00a0 }]}] cn2[{cn1 [{10.1.0.1  no answer} {10.2.0.1 ib1.00a0 }]}]"
	if strings.Join(got, " ") != want {
		t.Errorf("got %q", got)
	}
}

func TestDoctorFindsTheOneBlockedPath(t *testing.T) {
	c := cluster(t, 3)
	c.Hosts[2].Drop(t, "ip saddr { 10.1.0.2, 10.2.0.2 } tcp flags == syn")
	r := c.Head.Run(t, "tutti doctor --hosts cn1,cn2,cn3").
		Expect(1, `^cn2 +cn3 +problem +10\.1\.0\.3 \(no answer\), 10\.2\.0\.3 \(no answer\)`, "check firewalls", "Jobs would fail")
	if strings.Count(r.Stdout, "(through eth0)") != 5 {
		t.Errorf("want the other five paths to work: %v", r)
	}
}
