package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/engine/profile"
)

// changed returns the path of the sample after a change.
func changed(t *testing.T, change func(*profile.Profile)) string {
	t.Helper()
	p, err := Read(sample)
	must(t, err)
	change(p)
	text, err := json.Marshal(p)
	must(t, err)
	return save(t, string(text))
}

func show(t *testing.T, write func(*Report, io.Writer) error, paths ...string) string {
	t.Helper()
	r, err := Load(paths...)
	must(t, err)
	var out strings.Builder
	must(t, write(r, &out))
	return out.String()
}

func has(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), phrase) {
			t.Errorf("%q is not in:\n%.4000s", phrase, text)
		}
	}
}

func TestVersion1StaysReadable(t *testing.T) {
	has(t, show(t, (*Report).WriteText, sample),
		"solver on 4 ranks for 10 s", "collectives 4.3 s 43.0%", "point-to-point 1 s 10.0%",
		"allreduce 8 B world host: TUTTI_SERVE dot 100000 3 s 700 ms 2.3 s rank 2 (98%)",
		"host: rules libfft.so+0xabcd", "bcast 1 MiB ranks 0-1 Tutti main.share share.go:42 100 400 ms",
		"rank 2 on cn2", "sampled",
		"at most 700 ms, 7.0%") // (12 - 9.2) / 4: the allreduce, since a rule has given the reduce-scatter to the host
	has(t, show(t, (*Report).WriteJSON, sample), `"version": 1`, `"rank": 2, "host": "cn2", "seconds": 2.25`, `"sampled": true`)
}

func TestNoRankIsBlamedForLittleOrEvenWaiting(t *testing.T) {
	for name, change := range map[string]func(*profile.Rank){
		"little": func(r *profile.Rank) { r.Seconds = 1000 },
		"even":   func(r *profile.Rank) { r.Delayed = 2.3 },
	} {
		path := changed(t, func(p *profile.Profile) {
			for i := range p.Ranks {
				change(&p.Ranks[i])
			}
		})
		if text := show(t, (*Report).WriteText, path); strings.Contains(text, " on cn") {
			t.Errorf("%s:\n%s", name, text)
		}
	}
}

func TestComparisonJoinsRowsWhoeverRanThem(t *testing.T) {
	after := changed(t, func(p *profile.Profile) {
		for i := range p.Ranks {
			p.Ranks[i].Seconds -= 0.5
			p.Ranks[i].In[profile.Collectives] -= 0.5
		}
		p.Collectives[0].PassedFor, p.Collectives[0].Seconds = "", 9.6
		first := profile.Key{Name: "allreduce", Ranks: 4, Bytes: 8, PassedFor: "new_communicator"}
		p.Collectives = append(p.Collectives, profile.Collective{Key: first, Cost: profile.Cost{Calls: 4, Seconds: 0.4}})
	})
	text := show(t, (*Report).WriteText, sample, after)
	has(t, text, "run 10 s 9.5 s 500 ms 5.0%", "collectives 4.3 s 3.8 s 500 ms", "allreduce 8 B 3 s 2.5 s 500 ms 16.7% 700 ms 200 ms", "saved 500 ms", "rank 2")
	if strings.Contains(text, "Warning") {
		t.Error(text)
	}
	has(t, show(t, (*Report).WriteText, after, sample), "took 500 ms longer")
}

func TestComparisonWarnsOfUnlikeRuns(t *testing.T) {
	other := changed(t, func(p *profile.Profile) {
		p.Program, p.Ranks, p.OnlyCollectives = "other", append(p.Ranks, p.Ranks[0]), true
	})
	for _, write := range []func(*Report, io.Writer) error{(*Report).WriteText, (*Report).WriteJSON, (*Report).WriteHTML} {
		has(t, show(t, write, sample, other), "different programs, solver and other", "numbers of ranks, 4 and 5", "only collectives")
	}
}

func TestLargeJobFitsAScreenAndKeepsItsLateRank(t *testing.T) {
	path := changed(t, func(p *profile.Profile) {
		prompt, late := p.Ranks[1], p.Ranks[2]
		for p.Ranks = nil; len(p.Ranks) < 4096; {
			p.Ranks = append(p.Ranks, prompt)
		}
		p.Ranks[1234] = late
		for len(p.Collectives) < 108 {
			p.Collectives = append(p.Collectives, p.Collectives[1])
		}
	})
	text, page := show(t, (*Report).WriteText, path), show(t, (*Report).WriteHTML, path)
	has(t, text, "rank 1234 on cn2", "100 cheaper rows")
	has(t, page, "rank 1234 on cn2, computing")
	if strings.Count(text, "\n") > 32 || len(page) > 300<<10 {
		t.Errorf("the page has %d bytes, and the table is:\n%s", len(page), text)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const odd = "<b>\x1b\u009b\u202e\"&"
	path := changed(t, func(p *profile.Profile) {
		c := &p.Collectives[0]
		p.Program, p.Library, p.Ranks[2].Host, c.Name, c.Communicator, c.PassedFor, c.Sites[0].Function = odd, odd, odd, odd, odd, odd, odd
	})
	for _, paths := range [][]string{{path}, {sample, path}} {
		page := show(t, (*Report).WriteHTML, paths...)
		all := fmt.Sprint(page, show(t, (*Report).WriteText, paths...), show(t, (*Report).WriteJSON, paths...))
		if has(t, page, "&lt;b&gt;"); strings.Contains(page, "<b>") || strings.Contains(page, "ZgotmplZ") || strings.ContainsAny(all, "\x1b\u009b\u202e") {
			t.Error(all)
		}
	}
}
