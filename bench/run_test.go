package bench

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/tuttitest"
)

func measure(t *testing.T, ranks int, cfg Config) []Result {
	t.Helper()
	cfg.Budget = time.Microsecond
	reports := make([]*Report, ranks)
	tuttitest.Run(t, ranks, func(ctx context.Context, world *tutti.Comm) (err error) {
		reports[world.Rank()], err = Run(ctx, world, cfg)
		return err
	})
	if t.Failed() {
		t.FailNow()
	}
	if !reflect.DeepEqual(reports[0].Results, reports[ranks-1].Results) {
		t.Errorf("ranks got different results for %+v", cfg)
	}
	return reports[0].Results
}

func TestEveryOperationIsTimedAndRight(t *testing.T) {
	for _, c := range []struct {
		ranks int
		Config
	}{
		{2, Config{Method: Gated, Alloc: true, InPlace: true}},
		{2, Config{Method: Barrier, Skew: time.Microsecond}},
		{3, Config{Method: OSU, Roots: []int{1}}},
		{5, Config{Method: Loop, Roots: []int{3}, InPlace: true, Warm: true}},
	} {
		c.Ops, c.Sizes = []string{"all", "p2p"}, []int{0, 1028}
		results := measure(t, c.ranks, c.Config)
		if len(results) != 1+2*18 {
			t.Errorf("%+v gave %d results", c, len(results))
		}
		for _, r := range results {
			ordered := slices.IsSorted([]float64{0, r.Min, r.Low, r.Microseconds, r.High, r.Max})
			if !ordered || r.Method != c.Method || r.Calls < 10 || len(r.Samples) != 10 || r.Op == "allreduce" && r.Algorithm == "" {
				t.Errorf("%+v gave %#v", c, r)
			}
		}
	}
}

func TestEveryFormIsTimedAndRight(t *testing.T) {
	for ranks, cfg := range map[int]Config{1: {Method: OSU}, 2: {Method: Gated}, 4: {Method: Loop, Roots: []int{2}, InPlace: true}} {
		cfg.Ops, cfg.Sizes = []string{"nonblocking", "persistent", "neighbors"}, []int{1028}
		results := measure(t, ranks, cfg)
		if len(results) != 2*16+3*4 || results[0].Op != "ibarrier" || results[19].Op != "allreduce_init" || results[19].Algorithm == "" {
			t.Errorf("%+v gave %v", cfg, results)
		}
	}
}

func TestOverlapIsTimedForRequestsAlone(t *testing.T) {
	for _, computing := range computings {
		cfg := Config{Ops: []string{"bcast", "ibarrier", "allreduce_init", "ineighbor_alltoall"}, Sizes: []int{1024}, Overlap: computing, Method: Gated}
		for _, r := range measure(t, 3, cfg) {
			o := r.Overlap
			if (o == nil) != (r.Op == "bcast") || o != nil && (o.Computing != computing || o.Compute <= 0 || o.Overall <= 0 ||
				o.Percent < 0 || o.Percent > 100) {
				t.Errorf("%s: %v has %+v", computing, r, o)
			}
		}
	}
}

func TestMergedOverlapIsTheMedianOfTheRunsThatHaveOne(t *testing.T) {
	var runs []Result
	for _, o := range []*Overlap{nil, {Poll, 1, 9, 50}, {Poll, 3, 7, 90}, {Poll, 2, 8, 10}} {
		run := Summarize(Cell{Op: "ibarrier", Ranks: 2}, []float64{1})
		run.Overlap = o
		runs = append(runs, run)
	}
	if got := Merge(runs).Overlap; got == nil || *got != (Overlap{Poll, 2, 8, 50}) {
		t.Errorf("got %+v", got)
	}
}

func TestEveryTypeAndReductionIsExactOnManyRanks(t *testing.T) {
	for _, r := range reductions {
		cfg := Config{Ops: []string{"allreduce"}, Sizes: []int{2048}, Reductions: []string{r.name}, Method: Loop}
		for _, e := range elements {
			if e.class >= r.needs {
				cfg.Types = append(cfg.Types, e.name)
			}
		}
		if got := measure(t, 7, cfg); len(got) != len(cfg.Types) {
			t.Errorf("%v gave %d results for %v", r, len(got), cfg.Types)
		}
	}
}

// measureBroken times a call that sabotage has changed, and returns an error unless this rank is told of a wrong result.
func measureBroken(ctx context.Context, world *tutti.Comm, op string, sabotage func(tr *trial, call func() error) error) error {
	cell := Cell{Op: op, Bytes: 1024, Ranks: world.Size(), Type: "float32"}
	t, err := newTimer(ctx, world, Config{Method: Barrier, Budget: 1})
	if err != nil {
		return err
	}
	tr, err := newTrial(cell, world.Rank(), func(n int) ([]byte, error) { return make([]byte, n), nil })
	if err != nil {
		return err
	}
	tr.group = world
	call := tr.element.bind(ctx, world, tr)
	tr.call = func() error { return sabotage(tr, call) }
	if _, err := t.run(ctx, cell, tr); !strings.Contains(fmt.Sprint(err), "wrong result on rank") {
		return fmt.Errorf("a broken %s gave %s", op, fmt.Sprint(err))
	}
	return nil
}

func TestOneWrongElementFailsEveryRank(t *testing.T) {
	tuttitest.Run(t, 3, func(ctx context.Context, world *tutti.Comm) (err error) {
		for _, op := range operations {
			if op.isBarrier() || op.form != blocking && !op.onRing() {
				continue
			}
			victim := world.Size() - 1
			if op.dst.others == none {
				victim = 0
			}
			err = errors.Join(err, measureBroken(ctx, world, op.name, func(tr *trial, call func() error) error {
				err := call()
				if tr.rank == victim {
					tr.dst[len(tr.dst)-1]++
				}
				return err
			}))
		}
		return err
	})
}

func TestResultOfAnEarlierCallIsWrong(t *testing.T) {
	tuttitest.Run(t, 2, func(ctx context.Context, world *tutti.Comm) error {
		var earlier []byte
		return measureBroken(ctx, world, "allreduce", func(tr *trial, call func() error) error {
			err := call()
			latest := slices.Clone(tr.dst)
			copy(tr.dst, earlier)
			earlier = latest
			return err
		})
	})
}

func TestBarrierLeftEarlyIsWrong(t *testing.T) {
	lastEntered := []int64{100, 200}
	if err := checkBarrier(1, lastEntered, []int64{100, 250}); err != nil {
		t.Error(err)
	}
	if checkBarrier(1, lastEntered, []int64{150, 199}) == nil {
		t.Error("a rank left before another came, unnoticed")
	}
}

func TestGateGivesUpOnARankThatNeverComes(t *testing.T) {
	tuttitest.Run(t, 2, func(ctx context.Context, world *tutti.Comm) error {
		g, err := newGate(ctx, world)
		if err != nil || world.Rank() == 1 {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
		defer cancel()
		if g.pass(ctx) == nil {
			return errors.New("the gate opened for one rank of two")
		}
		return nil
	})
}

func TestBadConfigNamesCauseAndCure(t *testing.T) {
	for want, cfg := range map[string]Config{
		`"allreduec"; choose from barrier, bcast`: {Ops: []string{"allreduec"}},
		`unknown type "float"`:                    {Types: []string{"float"}},
		"float32 has no bxor":                     {Reductions: []string{"BXOR"}},
		"complex64 has no max":                    {Reductions: []string{"max"}, Types: []string{"complex64"}},
		"10 bytes is not a whole number":          {Sizes: []int{8, 10}},
		"-4 bytes":                                {Sizes: []int{-4}},
		"use smaller sizes or fewer ranks":        {Sizes: []int{math.MaxInt - 3}},
		"use 0 to 3":                              {Roots: []int{4}},
		"time one such as iallreduce":             {Overlap: Busy},
		"choose from busy, poll and sleep":        {Ops: []string{"ibcast"}, Overlap: "idle"},
		"use gated or barrier":                    {Skew: 1, Method: Loop},
	} {
		if _, err := Cells(cfg, 4); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestGroupsMakeTheirCallsAtOnce(t *testing.T) {
	results := measure(t, 6, Config{Ops: []string{"all", "neighbors", "pairs"}, Sizes: []int{1028}, Groups: 2, Roots: []int{1}, InPlace: true})
	last := results[len(results)-1]
	if results[0].Op != "barrier/2" || last.Op != "stream/3" || math.Abs(last.AlgorithmBandwidth*last.Microseconds-3*1.028) > 0.01*last.Microseconds+0.01 {
		t.Errorf("got %v, and %#v", results[0], last)
	}
	for want, cfg := range map[string]Config{"do not divide into 4": {Groups: 4}, "none of a group's 3": {Groups: 2, Roots: []int{3}}} {
		if _, err := Cells(cfg, 6); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCellsVaryOnlyWhatApplies(t *testing.T) {
	got, err := Cells(Config{
		Ops: []string{"barrier", "bcast", "Scan", "scan"}, Sizes: []int{8},
		Reductions: []string{"min", "max"}, Roots: []int{0, 1}, InPlace: true,
	}, 2)
	want := []Cell{
		{"barrier", 0, 2, "", "", 0, false},
		{"bcast", 8, 2, "float32", "", 0, false}, {"bcast", 8, 2, "float32", "", 1, false},
		{"scan", 8, 2, "float32", "min", 0, true}, {"scan", 8, 2, "float32", "max", 0, true},
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %#v, %v", got, err)
	}
}

func TestDefaultSizesShrinkForManyRanks(t *testing.T) {
	cells, err := Cells(Config{Ops: []string{"Reduce-Scatter"}}, 256)
	if err != nil || len(cells) != 2 || cells[1].Bytes != 1024 {
		t.Errorf("got %v, %v", cells, err)
	}
}

func TestSummaryOfKnownTimes(t *testing.T) {
	var times []float64
	for i := range 100 {
		times = append(times, float64(100-i))
	}
	r := Summarize(Cell{Op: "allreduce", Bytes: 101_000, Ranks: 4}, times)
	// Tables give the 2nd and the 9th of ten samples as the median's 95 % interval.
	got := []float64{r.Min, r.Low, r.Microseconds, r.High, r.P90, r.P99, r.Max, r.AlgorithmBandwidth, r.BusBandwidth}
	if want := []float64{1, 15.5, 50.5, 85.5, 90, 99, 100, 2, 3}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestReportKeepsSettingsButNoSecret(t *testing.T) {
	t.Setenv("TUTTI_JOB_KEY", "0123456789abcdef")
	t.Setenv("TUTTI_SINGLE_COPY", "off")
	if got := NewReport(Config{}).Settings; got["TUTTI_SINGLE_COPY"] != "off" || got["TUTTI_JOB_KEY"] != "" {
		t.Errorf("got %v", got)
	}
}

func TestReportKeepsTheSitesSettingsBelowTheEnvironments(t *testing.T) {
	site := filepath.Join(t.TempDir(), "site")
	if err := os.WriteFile(site, []byte("TUTTI_NET=ib0\nTUTTI_SINGLE_COPY=on\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TUTTI_SITE", site)
	t.Setenv("TUTTI_SINGLE_COPY", "off")
	if got := NewReport(Config{}).Settings; got["TUTTI_NET"] != "ib0" || got["TUTTI_SINGLE_COPY"] != "off" {
		t.Errorf("got %v", got)
	}
}

func BenchmarkRunOfOneSmallCell(b *testing.B) {
	tuttitest.Run(b, 2, func(ctx context.Context, world *tutti.Comm) error {
		for range b.N {
			if _, err := Run(ctx, world, Config{Ops: []string{"allreduce"}, Sizes: []int{8}, Budget: 1}); err != nil {
				return err
			}
		}
		return nil
	})
}
