package links

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tutti/tutti/cmd/tutti/internal/compare/chart"
)

// examine returns the report on a cluster whose links have a third of their speed in one timing of fifty, and in how
// many rounds it was made. No link is disturbed twice.
func examine(t *testing.T, nodes int, fault func(pair, *Speed)) (r *Report, rounds int) {
	t.Helper()
	hosts, all, random, timed := make([]string, nodes), make([]int, nodes), rand.New(rand.NewPCG(1, 2)), map[pair]bool{}
	for i := range hosts {
		hosts[i], all[i] = fmt.Sprint("n", i), i
	}
	r, err := investigate(hosts, all, func(round []pair) (links []Link, _ error) {
		rounds++
		busy := map[int]bool{}
		for _, p := range round {
			if busy[p.From] || busy[p.To] {
				t.Fatalf("a node of %v is twice in its round", p)
			}
			speed := Speed{10 + random.Float64(), 1000 - 100*random.Float64()}
			if fault(p, &speed); !timed[p] && random.IntN(50) == 0 {
				speed.Bandwidth /= 3
			}
			busy[p.From], busy[p.To], timed[p], links = true, true, true, append(links, Link{p, speed})
		}
		return links, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return r, rounds
}

func blamed(r *Report) (list []string) {
	for _, o := range r.Outliers {
		list = append(list, fmt.Sprint(o.Blame, " ", o.Measure, " ", o.Hosts))
	}
	return list
}

func TestEachFaultIsBlamedOnItsCause(t *testing.T) {
	narrow := func(is func(pair) bool) func(pair, *Speed) {
		return func(p pair, s *Speed) {
			if is(p) {
				s.Bandwidth = 50
			}
		}
	}
	for _, c := range []struct {
		fault func(pair, *Speed)
		want  []string
	}{
		{func(pair, *Speed) {}, nil},
		{narrow(func(p pair) bool { return p.From == 1 && !p.isShm() }), []string{"host bandwidth [n1]"}},
		{narrow(func(p pair) bool { return (p.From == 1) != (p.To == 1) }), []string{"host bandwidth [n1]", "host bandwidth [n1]"}},
		{narrow(func(p pair) bool { return p == pair{2, 0} }), []string{"link bandwidth [n2 n0]"}},
		{narrow(func(p pair) bool { return p == pair{2, 2} }), []string{"shared_memory bandwidth [n2]"}},
		{func(p pair, s *Speed) { s.Latency += map[bool]float64{true: 500}[(p.From == 2) != (p.To == 2)] }, []string{"host latency [n2]"}},
		{func(p pair, s *Speed) { s.Latency += map[bool]float64{true: 500}[p == pair{1, 0}] }, nil}, // the way back has the same trip
		{func(p pair, s *Speed) { s.Latency += map[bool]float64{true: 500}[p.From+p.To == 1] }, []string{"link latency [n0 n1]"}},
	} {
		for _, nodes := range []int{3, 4, 7, 8, 33} {
			r, _ := examine(t, nodes, c.fault)
			if got := blamed(r); !slices.Equal(got, c.want) || len(r.Links) != nodes*nodes {
				t.Errorf("%d nodes, %d links: got %q, want %q", nodes, len(r.Links), got, c.want)
			}
		}
	}
}

func TestHostsBehindASlowSwitchAreNotBlamed(t *testing.T) {
	r, _ := examine(t, 8, func(p pair, s *Speed) {
		if (p.From < 3) != (p.To < 3) {
			s.Bandwidth, s.Latency = 50, 500
		}
	})
	got := blamed(r)
	if len(got) != 3*5*(2+1) || slices.ContainsFunc(got, func(text string) bool { return !strings.HasPrefix(text, "link") }) {
		t.Errorf("got %q", got)
	}
}

func TestAHostAtTheLimitIsBlamedThoughSomeOfItsLinksAreWithinIt(t *testing.T) {
	r, _ := examine(t, 8, func(p pair, s *Speed) {
		if p.From == 7 && !p.isShm() {
			s.Bandwidth = float64(400 + 20*p.To)
		}
	})
	if got := blamed(r); !slices.Equal(got, []string{"host bandwidth [n7]"}) {
		t.Errorf("got %q", got)
	}
}

func TestThousandsOfHostsTakeFewRounds(t *testing.T) {
	r, rounds := examine(t, 3001, func(p pair, s *Speed) {
		if !p.isShm() && (p.From == 1234 || p.To == 77) {
			s.Bandwidth = 50
		}
	})
	if got := slices.Sorted(slices.Values(blamed(r))); !slices.Equal(got, []string{"host bandwidth [n1234]", "host bandwidth [n77]"}) || rounds > 150 {
		t.Errorf("%d rounds found %q", rounds, got)
	}
	if err := chart.HeatMapWriters[".svg"](io.Discard, r.HeatMaps()); err != nil {
		t.Error(err)
	}
}

func TestTheTableSaysWhatItCannotRuleOut(t *testing.T) {
	for nodes, want := range map[int]string{2: "it takes a third host", 8: "Most links may be slow: that from n7 to n0"} {
		r, _ := examine(t, nodes, func(p pair, s *Speed) { s.Bandwidth = map[bool]float64{true: 1000, false: 50}[p.From == 7] })
		var got strings.Builder
		if err := r.WriteTable(&got); err != nil || !strings.Contains(got.String(), want) {
			t.Errorf("%v; want %q in\n%s", err, want, &got)
		}
	}
}

func TestPretendNodesAreToldApart(t *testing.T) {
	if got := distinct([]string{"a", "b", "a"}); !slices.Equal(got, []string{"a/0", "b", "a/2"}) {
		t.Errorf("got %q", got)
	}
}
