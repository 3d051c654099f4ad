package hosts

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/testbed"
)

func TestDoctorTellsASlowHostFromASlowLinkAndFromNone(t *testing.T) {
	testbed.Slow(t)
	c := testbed.NewCluster(t, testbed.ClusterConfig{Hosts: 8, Rate: 100e6})
	expect := func(want string) {
		t.Helper()
		r := c.Head.Run(t, "tutti doctor --links --format json -o links.svg --hosts "+c.Names(testbed.Ethernet))
		var report struct {
			Links    []struct{}
			Outliers []struct {
				Blame, Measure string
				Hosts          []string
			}
		}
		if err := json.Unmarshal([]byte(r.Stdout), &report); err != nil || len(report.Links) != 64 {
			t.Fatalf("%v: %v", err, r)
		}
		r.Expect(min(1, len(report.Outliers)))
		var got []string
		for _, o := range report.Outliers {
			// The hosts share a few CPUs with other tests, so only the links' rates are in this one's hands.
			if o.Measure == "bandwidth" && o.Blame != "shared_memory" {
				got = append(got, fmt.Sprint(o.Blame, o.Hosts))
			}
		}
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s: %v", got, want, r)
		}
	}
	expect("[]")

	c.Hosts[5].Do(t, "tc qdisc del dev eth0 root && tc qdisc add dev eth0 root handle 1: htb default 1 && "+
		"tc class add dev eth0 parent 1: classid 1:1 htb rate 100mbit quantum 1500 && tc class add dev eth0 parent 1: classid 1:2 htb rate 10mbit quantum 1500 && "+
		"tc filter add dev eth0 parent 1: u32 match ip dst "+c.Hosts[1].Address(testbed.Ethernet)+" flowid 1:2")
	expect("[link[cn6 cn2]]")

	c.Hosts[5].Do(t, "tc qdisc replace dev eth0 root tbf rate 10mbit burst 16k limit 4m")
	expect("[host[cn6]]")
}

func TestPsFollowsTheWaitsAcrossHosts(t *testing.T) {
	c := cluster(t, 3)
	job := c.Head.Start(t, `exec tutti run --hosts cn1,cn2,cn3 sh -c 'echo $$ >/run/pid; exec probe spin'`)
	job.Await("spinning", 3)
	c.Hosts[1].Do(t, "kill -STOP $(cat /run/pid)")
	c.Head.Run(t, "sleep 1.5; tutti ps --hosts cn1,cn2,cn3").
		Expect(0, "3 of 3 ranks", `^0 +cn1 .*has waited .* allreduce`, `^1 +cn2 .* stopped \(straggler: 2 ranks wait for it\)`)
	c.Head.Run(t, "tutti ps --hosts cn1,nosuch,cn2").Expect(1, "2 of 3 ranks", "straggler: 1 rank", "cannot start on nosuch")
	if r := c.Hosts[0].Run(t, "tutti ps").Expect(0, "1 of 3 ranks", "--hosts"); strings.Contains(r.Stdout, "straggler") {
		t.Errorf("one host's view proves nothing: %v", r)
	}
}
