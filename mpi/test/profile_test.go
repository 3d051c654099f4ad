package test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/engine/profile"
)

func (h host) profile(t *testing.T, j job, command ...string) (p profile.Profile, path string, o output) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "run.json")
	j.env = append(j.env, "TUTTI_PROFILE="+path)
	o = h.run(t, j, command...)
	text, err := os.ReadFile(path)
	if err = cmp.Or(err, json.Unmarshal(text, &p)); err != nil {
		t.Fatal(err, o.stderr)
	}
	return p, path, o
}

// truth returns what late.c's ranks have printed: how long they all waited for the last, and rank 1 for its message.
func truth(o output) (waited, received float64) {
	entered := map[int][]float64{}
	for line := range strings.Lines(o.stdout) {
		var what string
		var call int
		var time float64
		if _, err := fmt.Sscan(line, &what, &call, &time); err == nil && what == "entered" {
			entered[call] = append(entered[call], time)
		} else if err == nil {
			received = time
		}
	}
	for _, times := range entered {
		for _, time := range times {
			waited += slices.Max(times) - time
		}
	}
	return waited, received
}

func near(got, want float64) bool { return math.Abs(got/want-1) < 0.05 }

func TestProfileHasTheTrueTimesAndNamesTheLateRank(t *testing.T) {
	t.Parallel()
	under(t, allHosts, func(t *testing.T, h host) {
		for serve, passedFor := range map[string]string{"all": "", "none": "TUTTI_SERVE"} {
			p, path, o := h.profile(t, job{ranks: 3, env: []string{"TUTTI_SERVE=" + serve}}, h.program(t, "late"), filepath.Join(t.TempDir(), "data"))
			waited, received := truth(o)
			key := profile.Key{Name: "allreduce", Communicator: "world", Ranks: 3, Bytes: 1024, PassedFor: passedFor}
			i := slices.IndexFunc(p.Collectives, func(c profile.Collective) bool { return c.Key == key })
			if i < 0 || p.Collectives[i].Calls != 9 || !near(p.Collectives[i].Waiting, waited) || p.Collectives[i].Late[0].Rank != 2 {
				t.Fatalf("want %g s of waiting for rank 2 in %+v", waited, p.Collectives)
			}
			if sites := p.Collectives[i].Sites; sites[0].Object != h.program(t, "late") {
				t.Errorf("the sites are %+v", sites)
			}
			if !slices.ContainsFunc(p.Collectives, func(c profile.Collective) bool { return c.Communicator == "first pair" && c.Calls == 2 }) {
				t.Errorf("a communicator's name is missing from %+v", p.Collectives)
			}
			in := p.Ranks[1].In
			if p.OnlyCollectives != h.component || !h.component && (!near(in[profile.PointToPoint], received) || len(in) != len(profile.Classes)) {
				t.Errorf("rank 1 has %v, and received for %g s", in, received)
			}
			execute(t, false, nil, filepath.Join(build, "bin/tutti"), "profile", path).says(t, "rank 2", "allreduce")
		}
	})
}

// A comparison of two profiles pairs their rows by these.
func TestProfileCountsCallsAlikeWhoeverRunsThem(t *testing.T) {
	t.Parallel()
	under(t, []host{mpich5, component}, func(t *testing.T, h host) {
		var counts []map[profile.Key]int
		for _, serve := range []string{"all", "none"} {
			p, _, _ := h.profile(t, job{env: []string{"TUTTI_SERVE=" + serve}}, h.program(t, "collectives"), "repeated_short_calls")
			calls := map[profile.Key]int{}
			for _, c := range p.Collectives {
				c.PassedFor = ""
				calls[c.Key] += c.Calls
			}
			counts = append(counts, calls)
		}
		if len(counts[0]) < len(collectives) || !maps.Equal(counts[0], counts[1]) {
			t.Errorf("with Tutti: %v\nwithout: %v", counts[0], counts[1])
		}
	})
}

func TestProfileFollowsRequestsAndPassesBlameOn(t *testing.T) {
	t.Parallel()
	for _, serve := range []string{"all", "none"} {
		p, _, _ := ompi4.profile(t, job{ranks: 3, env: []string{"TUTTI_SERVE=" + serve}}, ompi4.program(t, "requests"), "late_rank")
		for _, name := range []string{"iallreduce", "bcast_init"} {
			i := slices.IndexFunc(p.Collectives, func(c profile.Collective) bool { return c.Name == name })
			if i < 0 || p.Collectives[i].Waiting < p.Collectives[i].Seconds/2 || p.Collectives[i].Late[0].Rank != 2 {
				t.Errorf("serving %s, want %s to wait for rank 2 in %+v", serve, name, p.Collectives)
			}
		}
		if spent := p.Ranks[1].In[profile.PointToPoint]; spent > p.Ranks[1].In[profile.Collectives] {
			t.Errorf("serving %s, rank 1 has spent %g s in point-to-point", serve, spent)
		}
	}
}
