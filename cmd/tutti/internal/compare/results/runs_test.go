package results

import (
	"fmt"
	"slices"
	"testing"

	"github.com/tutti/tutti/bench"
)

func TestOnlyRunsAtALikeDistanceAreCompared(t *testing.T) {
	for _, test := range []struct {
		a, b []float64
		want string
	}{
		{[]float64{0.05, 0.2, 0.06, 0.21}, []float64{0.19, 0.2, 0, 0.05}, "[0.2 0.21 0.19 0.2]"},
		{[]float64{0.05}, []float64{0.2}, "[0.05 0.2]"},
		{[]float64{0, 0}, []float64{0}, "[0 0 0]"},
	} {
		var runs []bench.Result
		for i, distances := range [][]float64{test.a, test.b} {
			for _, distance := range distances {
				runs = append(runs, bench.Result{Setup: fmt.Sprint(i), Distance: distance})
			}
		}
		var kept []float64
		for _, run := range AtLikeDistances(runs) {
			kept = append(kept, run.Distance)
		}
		if got := fmt.Sprint(kept); got != test.want {
			t.Errorf("of %v and %v it keeps %s, want %s", test.a, test.b, got, test.want)
		}
	}
}

func TestMergedRunsBecomeTheSamples(t *testing.T) {
	cell := bench.Cell{Op: "barrier", Ranks: 2}
	report := bench.Report{Results: []bench.Result{
		bench.Summarize(cell, []float64{1, 2, 9}), bench.Summarize(bench.Cell{Op: "barrier", Ranks: 3}, []float64{7}), bench.Summarize(cell, []float64{3, 4, 5}),
	}}
	got := Merged(&report).Results
	if r := got[0]; len(got) != 2 || !slices.Equal(r.Samples, []float64{2, 4}) || r.Microseconds != 3 || r.Max != 9 || r.Calls != 6 {
		t.Errorf("got %#v", got)
	}
}

func TestACellWhoseFirstRunIsDroppedKeepsItsPlace(t *testing.T) {
	run := func(op string, distance float64) bench.Result {
		return bench.Result{Cell: bench.Cell{Op: op}, Distance: distance}
	}
	kept := AtLikeDistances([]bench.Result{run("bcast", 300), run("reduce", 50), run("reduce", 50), run("bcast", 50), run("bcast", 50)})
	if len(kept) != 4 || kept[0].Op != "bcast" {
		t.Errorf("got %+v", kept)
	}
}
