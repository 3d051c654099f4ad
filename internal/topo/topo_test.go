package topo

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

type files map[string]string

func (f files) machine(t *testing.T) machine {
	t.Helper()
	root := t.TempDir()
	for name, text := range f {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return machine(root)
}

// twoSockets has 8 cores: two to a cache and four to a memory node. CPUs 8 to 15 are their second threads.
func twoSockets() files {
	f := files{
		"/sys/devices/system/node/node0/cpulist": "0-3,8-11",
		"/sys/devices/system/node/node1/cpulist": "4-7,12-15",
	}
	for cpu := range 16 {
		dir, core := cpuDir(cpu), cpu%8
		threads, pair := fmt.Sprintf("%d,%d", core, core+8), core/2*2
		f[dir+"/topology/thread_siblings_list"] = threads
		f[dir+"/cache/index2/shared_cpu_list"] = threads
		f[dir+"/cache/index2/size"] = "512K"
		f[dir+"/cache/index3/shared_cpu_list"] = fmt.Sprintf("%d-%d,%d-%d", pair, pair+1, pair+8, pair+9)
		f[dir+"/cache/index3/size"] = "32768K"
		f[dir+"/topology/core_siblings_list"] = []string{"0-3,8-11", "4-7,12-15"}[core/4]
		f[dir+"/cache/uevent"] = ""
		f[fmt.Sprintf("%s/node%d", dir, core/4)] = ""
	}
	return f
}

func TestDescribeGivesMachineWideIDs(t *testing.T) {
	got := twoSockets().machine(t).describe([]int{15, 0, 3, 8, 4})
	want := []CPU{{15, 7, 6, 1}, {0, 0, 0, 0}, {3, 3, 2, 0}, {8, 0, 0, 0}, {4, 4, 4, 1}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestDomainIsWhatCPUsShare(t *testing.T) {
	m := twoSockets().machine(t)
	for _, c := range []struct {
		ids  []int
		want Domain
	}{
		{[]int{13}, Domain{Socket: 4, NUMA: 1, Cache: 4}},
		{[]int{2, 3, 10, 11}, Domain{NUMA: 0, Cache: 2}},
		{[]int{5, 6}, Domain{Socket: 4, NUMA: 1, Cache: -1}},
		{[]int{3, 4}, Domain{Socket: -1, NUMA: -1, Cache: -1}},
		{nil, Domain{Socket: -1, NUMA: -1, Cache: -1}},
	} {
		if got := m.domainOf(c.ids); got != c.want {
			t.Errorf("CPUs %v: got %+v, want %+v", c.ids, got, c.want)
		}
	}
}

func TestCacheBytesIsThatOfTheLastLevel(t *testing.T) {
	if got := twoSockets().machine(t).cacheBytes(5); got != 32<<20 {
		t.Errorf("got %d, want 32 MiB", got)
	}
}

func TestMachineWithoutSysfsLooksFlat(t *testing.T) {
	garbled := files{
		cpuDir(1) + "/topology/thread_siblings_list": "3-1",
		cpuDir(1) + "/cache/index0/shared_cpu_list":  "",
		cpuDir(1) + "/cache/index0/size":             "big",
	}
	for _, f := range []files{{}, garbled} {
		m := f.machine(t)
		if got, want := m.describe([]int{1, 2}), []CPU{{1, 1, 0, 0}, {2, 2, 0, 0}}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		if got := m.domainOf([]int{1, 2}); got != (Domain{}) {
			t.Errorf("got %+v, want one domain", got)
		}
		if got := m.cacheBytes(1); got != usualCacheBytes {
			t.Errorf("got a cache of %d bytes", got)
		}
	}
}

func TestSocketStandsInForAHiddenCache(t *testing.T) {
	m := files{cpuDir(5) + "/topology/core_siblings_list": "4-7"}.machine(t)
	if got := m.domainOf([]int{5, 6}).Cache; got != 4 {
		t.Errorf("got cache %d, want 4", got)
	}
}

func TestAllowedAgreesWithTheRuntime(t *testing.T) {
	ids, err := Allowed()
	if err != nil || len(ids) != runtime.NumCPU() {
		t.Fatalf("got %v, %v; want %d CPUs", ids, err, runtime.NumCPU())
	}
	if cpu := Describe(ids)[0]; DomainOf(ids[:1]) != (Domain{NUMA: int32(cpu.NUMA), Cache: int32(cpu.Cache)}) {
		t.Errorf("%+v is not in %+v", cpu, DomainOf(ids[:1]))
	}
	if CacheBytes() <= 0 || Quota() <= 0 {
		t.Errorf("cache of %d bytes, quota of %v", CacheBytes(), Quota())
	}
}

func TestAllowedReachesBeyond1024CPUs(t *testing.T) {
	got, err := allowed(func(set unix.CPUSetDynamic) error {
		if len(set) < len(unix.NewCPUSet(8192)) {
			return unix.EINVAL
		}
		set.Set(3)
		set.Set(8191)
		return nil
	})
	if err != nil || !slices.Equal(got, []int{3, 8191}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestQuotaIsTheTightestLimit(t *testing.T) {
	const (
		cgroup, mounts = "/proc/self/cgroup", "/proc/self/mountinfo"
		v2             = "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n30 22 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw"
	)
	for name, c := range map[string]struct {
		files files
		want  float64
	}{
		"no proc":   {files{}, math.Inf(1)},
		"unlimited": {files{cgroup: "0::/a", mounts: v2, "/cg/a/cpu.max": "max 100000"}, math.Inf(1)},
		"own group": {files{cgroup: "0::/a/b", mounts: v2, "/cg/a/b/cpu.max": "150000 100000"}, 1.5},
		"ancestor": {files{
			cgroup: "0::/a/b", mounts: v2, "/cg/a/b/cpu.max": "400000 100000", "/cg/a/cpu.max": "25000 50000",
		}, 0.5},
		"cgroup namespace": {files{cgroup: "0::/", mounts: v2, "/cg/cpu.max": "200000 100000"}, 2},
		"version 1 in a container, beside version 2": {files{
			cgroup: "0::/\n5:cpuset:/\n4:cpu,cpuacct:/docker/c1/job",
			mounts: v2 + "\n31 22 0:27 / /set rw - cgroup cgroup rw,cpuset" +
				"\n32 22 0:28 /docker/c /other rw - cgroup cgroup rw,cpu,cpuacct" +
				"\n33 22 0:28 /docker/c1 /my\\040cpu rw - cgroup cgroup rw,cpu,cpuacct",
			"/my cpu/job/cpu.cfs_quota_us":  "-1",
			"/my cpu/job/cpu.cfs_period_us": "100000",
			"/my cpu/cpu.cfs_quota_us":      "300000",
			"/my cpu/cpu.cfs_period_us":     "100000",
		}, 3},
	} {
		if got := c.files.machine(t).quota(); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
