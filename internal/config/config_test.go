package config

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tutti/tutti/internal/fault"
)

func load(t *testing.T, environ ...string) *Config {
	t.Helper()
	c, err := Load(environ, nil)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestUnsetAndEmptyMeanTheDefault(t *testing.T) {
	want := Settings{
		Rank: -1, Transports: []string{"host", "shm", "verbs", "ofi", "ucx", "tcp"}, Serve: []string{"auto"}, Backings: []string{"memfd", "posix", "file"},
		ShmPerRank: 4 << 20, SingleCopy: "auto", StallWarning: time.Minute, LinkTimeout: 30 * time.Second,
	}
	for _, c := range []*Config{load(t), load(t, "HOME=/", "TUTTI_RANK=", "TUTTI_TRANSPORT= ")} {
		if !reflect.DeepEqual(c.Settings, want) || c.Warnings != nil {
			t.Errorf("got %+v, want %+v", c, want)
		}
	}
}

func TestEverySettingReachesItsField(t *testing.T) {
	got := load(t, "TUTTI_RANK=0", "TUTTI_SIZE=5", "TUTTI_JOB_KEY=a=b", "TUTTI_NODE=cn2", "TUTTI_TRANSPORT=SHM, tcp",
		"TUTTI_SHM_BACKING=file", "TUTTI_SHM_PER_RANK=8M", "TUTTI_SINGLE_COPY=Off", "TUTTI_START_TIMEOUT=90",
		"TUTTI_ROOT=[::1]:9", "TUTTI_HOST=cn2-ib", "TUTTI_NET=ib0", "TUTTI_PORTS=7-8", "TUTTI_ALGORITHM=ring",
		"TUTTI_SERVE=Bcast, scan", "TUTTI_SERVE_WITH_GPU=1", "TUTTI_STALL_WARNING=2m", "TUTTI_VERBOSE=1", "TUTTI_STATS=yes",
		"TUTTI_PKEY=0x80A0", "TUTTI_LINK_TIMEOUT=5s", "TUTTI_SERVICE_LEVEL=010", "TUTTI_TRAFFIC_CLASS=0x6A").Settings
	want := Settings{
		Rank: 0, Size: 5, JobKey: "a=b", Node: "cn2", Transports: []string{"shm", "tcp"}, Backings: []string{"file"},
		ShmPerRank: 8 << 20, SingleCopy: "off", StartTimeout: 90 * time.Second, StallWarning: 2 * time.Minute,
		Verbose: true, Stats: true, Root: "[::1]:9", Host: "cn2-ib", Net: "ib0", Ports: "7-8", Algorithms: "ring",
		Serve: []string{"bcast", "scan"}, ServeWithGPU: true, PKey: 0xa0, LinkTimeout: 5 * time.Second, ServiceLevel: 10, TrafficClass: 106,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestBadValueIsAnErrorThatNamesTheSetting(t *testing.T) {
	for _, entry := range []string{
		"TUTTI_RANK=-1", "TUTTI_RANK=one", "TUTTI_SIZE=0", "TUTTI_TRANSPORT=shm,", "TUTTI_SHM_BACKING=heap",
		"TUTTI_SHM_PER_RANK=1M", "TUTTI_SHM_PER_RANK=2G", "TUTTI_SHM_PER_RANK=lots", "TUTTI_SINGLE_COPY=1",
		"TUTTI_START_TIMEOUT=0", "TUTTI_START_TIMEOUT=soon", "TUTTI_VERBOSE=2", "TUTTI_SERVICE_LEVEL=16", "TUTTI_TRAFFIC_CLASS=0x100",
	} {
		name, _, _ := strings.Cut(entry, "=")
		if _, err := Load([]string{entry}, nil); !errors.Is(err, fault.ErrArgument) || !strings.HasPrefix(err.Error(), name+": ") {
			t.Errorf("%s: got %v", entry, err)
		}
	}
}

func TestOptionsPrevailOverTheEnvironment(t *testing.T) {
	c, err := Load([]string{"TUTTI_VERBOSE=bad", "TUTTI_STATS=1"}, map[string]string{"TUTTI_VERBOSE": "1"})
	if err != nil || !c.Verbose || !c.Stats {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestUnknownNameWarnsInTheEnvironmentAndFailsInCode(t *testing.T) {
	for name, nearest := range map[string]string{
		"TUTTI_VERBOS": "TUTTI_VERBOSE", "TUTTI_stats": "TUTTI_STATS", "TUTTI_TRASNPORTS": "TUTTI_TRANSPORT",
	} {
		want := name + " is not a setting; the nearest is " + nearest
		if got := load(t, name+"=1").Warnings; !slices.Equal(got, []string{want}) {
			t.Errorf("got %q, want %q", got, want)
		}
		if _, err := Load(nil, map[string]string{name: "1"}); !errors.Is(err, fault.ErrArgument) || err.Error() != want {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRanksAgreeByValueAndNotBySpelling(t *testing.T) {
	base := load(t).Agreed
	for entry, same := range map[string]bool{
		"TUTTI_SHM_PER_RANK=4096K": true, "TUTTI_SHM_BACKING=Memfd, posix, file": true,
		"TUTTI_RANK=1": true, "TUTTI_VERBOSE=1": true, "TUTTI_JOB_KEY=secret": true,
		"TUTTI_SHM_PER_RANK=8M": false, "TUTTI_SHM_BACKING=file,posix,memfd": false, "TUTTI_SERVE=none": false,
	} {
		if got := load(t, entry).Agreed; maps.Equal(got, base) != same {
			t.Errorf("%s gives %v, and the default %v", entry, got, base)
		}
	}
}
