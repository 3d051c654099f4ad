package launch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func placed(job Job) string {
	hosts, err := job.Hosts()
	if err != nil {
		return err.Error()
	}
	return strings.Join(hosts, "")
}

func TestRanksFillSlotsOrSpreadOverBareHosts(t *testing.T) {
	for _, c := range []struct {
		hosts          string
		ranks, perNode int
		want           string
	}{
		{"a,b:4", 0, 0, "abbbb"},
		{"a:2,b:4,c", 3, 0, "aab"},
		{"a,b,a", 0, 0, "aab"},
		{"a,b,c", 8, 0, "aaabbbcc"},
		{"a,b,c", 2, 0, "ab"},
		{"a,b:4", 0, 2, "aabb"},
		{"a,b,c", 3, 2, "aab"},
		{"a,b:4", 6, 0, "6 ranks do not fit in 5 slots; lower -n, or allow more with --per-node"},
		{"a,b", 5, 2, "5 ranks do not fit in 4 slots; lower -n, or allow more with --per-node"},
		{"a:4000,b:4000", 0, 0, "cannot start 8000 ranks; give -n a number from 1 to 4096"},
		{"", 2, 0, "--hosts: no host with a slot is named; write a list such as cn1,cn2:4"},
	} {
		if got := placed(Job{HostList: []string{c.hosts}, Ranks: c.ranks, PerNode: c.perNode}); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestHostsComeFromOnePlace(t *testing.T) {
	file := filepath.Join(t.TempDir(), "hosts")
	must(t, os.WriteFile(file, []byte("a slots=2\nb\n"), 0o644))
	for want, job := range map[string]Job{
		"aab":                         {Hostfile: file},
		"both --hosts and --hostfile": {Hostfile: file, HostList: []string{"c"}},
		"--nodes splits this machine": {Hostfile: file, Nodes: 2},
	} {
		if got := placed(job); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if _, err := (Job{}).Hosts(); !errors.Is(err, ErrNoRanks) {
		t.Errorf("with nothing said, got %v", err)
	}
}

func TestAllocationGivesHostsUnlessFlagsOrAStepDo(t *testing.T) {
	here, _ := os.Hostname()
	t.Setenv("SLURM_JOB_NODELIST", "n[1-3]")
	t.Setenv("SLURM_TASKS_PER_NODE", "2(x2),1")
	for _, c := range []struct {
		step string
		job  Job
		want string
	}{
		{"", Job{}, "n1n1n2n2n3"},
		{"4294967290", Job{Ranks: 3}, "n1n1n2"},
		{"", Job{Ranks: 6}, "n1n1n2n2n3n3"},
		{"", Job{PerNode: 1}, "n1n2n3"},
		{"", Job{HostList: []string{"a"}}, "a"},
		{"", Job{Nodes: 2, PerNode: 1}, fmt.Sprintf("%s/0%[1]s/1", here)},
		{"0", Job{Ranks: 2}, here + here},
	} {
		t.Setenv("SLURM_STEP_ID", c.step)
		if got := placed(c.job); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
