package results

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/tutti/tutti/bench"
)

func TestAChangeOfTheMachinesSpeedMakesNoSpeedup(t *testing.T) {
	// The machine slows down in the fourth round, between the two set-ups' turns.
	report := reportOf(map[string][]float64{"tutti": {1, 1, 1, 1, 2, 2, 2}, "mpi": {1, 1, 1, 2, 2, 2, 2}}, "tutti", "mpi")
	got := written(t, WriteText, report)
	for _, want := range []string{"1.00× (1.00–2.00)", "too noisy to tell whether tutti is faster", "the machine's speed changed"} {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in\n%s", want, got)
		}
	}
}

func TestRoundsArePairedByTheirNumbers(t *testing.T) {
	a := bench.Result{Microseconds: 10, Samples: []float64{1, 10, 100}, Rounds: []int{1, 2, 4}}
	b := bench.Result{Microseconds: 7, Samples: []float64{20, 7, 200}, Rounds: []int{2, 3, 4}}
	if got := Speedup(a, b); !reflect.DeepEqual(got, Ratio{2: 2, 4: 2}) || got.String() != "2.00×" {
		t.Errorf("got %#v", got)
	}
}

func TestRoundsThatACellLacksDoNotNarrowTheMeansInterval(t *testing.T) {
	var once, alike []Ratio
	for round := range 8 {
		once = append(once, Ratio{round: float64(1 + round%2*3)})
		// Each cell has three rounds, and all cells agree on each: half as fast, the same, or twice as fast.
		alike = append(alike, Ratio{3 * round: 0.5, 3*round + 1: 1, 3*round + 2: 2})
	}
	if got := MeanOf(once).String(); got != "2.00×" {
		t.Errorf("cells that were each measured once give %s", got)
	}
	if got := MeanOf(alike).String(); got != "1.00× (0.50–2.00)" {
		t.Errorf("cells that all vary fourfold give %s", got)
	}
}

func TestRoundsOfDifferentFilesAreNotPaired(t *testing.T) {
	var paths []string
	for setup, time := range map[string]string{"tutti": "1", "mpi": "2"} {
		text := "op,bytes,ranks,setup,microseconds,samples,rounds\nbcast,8,2," + setup + "," + time + "," + strings.Repeat(time+" ", 6) + ",1 2 3 4 5 6"
		paths = append(paths, filepath.Join(t.TempDir(), "f.csv"))
		if err := os.WriteFile(paths[len(paths)-1], []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	report, err := Join(paths, 0)
	if err != nil {
		t.Fatal(err)
	}
	if got := Speedups(report); got.Rows[0][2] != "2.00×" || !strings.Contains(got.Text(), "may be noise") {
		t.Errorf("got\n%s", got.Text())
	}
}
