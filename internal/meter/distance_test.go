package meter

import (
	"fmt"
	"testing"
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
		var runs []Result
		for i, distances := range [][]float64{test.a, test.b} {
			for _, distance := range distances {
				runs = append(runs, Result{Setup: fmt.Sprint(i), Distance: distance})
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
