package tune

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/cmd/tutti/internal/compare"
	"github.com/tutti/tutti/cmd/tutti/internal/tune/native"
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/rules"
)

// A mockCall is what a mock library is asked to time.
type mockCall struct {
	bench.Cell
	setup     string // the algorithm on trial, or a set-up of the race
	algorithm string // that the file has for this size
}

// A mockLibrary has the algorithms a and b, and a file with a line for each choice.
type mockLibrary func(ctx context.Context, call mockCall) (microseconds float64, _ error)

func (mockLibrary) Algorithms(coll.Kind) []string { return []string{"a", "b"} }

func (mockLibrary) LeavesGaps() bool { return true }

// A gaplessLibrary cannot hand a size back to its own choice.
type gaplessLibrary struct{ mockLibrary }

func (gaplessLibrary) LeavesGaps() bool { return false }

func (mockLibrary) Tuning(path string, choices []native.Choice) native.Tuning {
	var text strings.Builder
	for _, c := range choices {
		fmt.Fprintln(&text, c.Kind, c.Sizes.From, c.Sizes.To, c.Algorithm)
	}
	return native.Tuning{Files: map[string]string{path: text.String()}, Env: []string{"MOCK_RULES=" + path}}
}

func (m mockLibrary) entrant(_ context.Context, setup compare.Setup) (compare.Entrant, error) {
	return compare.Entrant{Name: setup.Name, Measure: func(ctx context.Context, cfg bench.Config, ranks int) error {
		var text []byte
		for _, entry := range setup.Env {
			text = must(os.ReadFile(strings.TrimPrefix(entry, "MOCK_RULES=")))
		}
		for _, cell := range must(bench.Cells(cfg, ranks)) {
			call := mockCall{Cell: cell, setup: setup.Name}
			for line := range strings.Lines(string(text)) {
				var op, algorithm string
				var from, to int
				if must(fmt.Sscan(line, &op, &from, &to, &algorithm)); op == cell.Op && from <= cell.Bytes && cell.Bytes <= to {
					call.algorithm = algorithm
				}
			}
			took, err := m(ctx, call)
			if err != nil {
				return err
			}
			cfg.Progress(bench.Summarize(cell, []float64{took}))
		}
		return nil
	}}, nil
}

func (m mockLibrary) tune(t *testing.T, budget time.Duration, kinds ...coll.Kind) (file, report string) {
	t.Helper()
	return m.tuneAs(t, m, budget, kinds...)
}

// tuneAs returns the file and the report, for calls of 1 and 4 KiB.
func (m mockLibrary) tuneAs(t *testing.T, dialect native.Dialect, budget time.Duration, kinds ...coll.Kind) (file, report string) {
	t.Helper()
	cfg := configFor(t, kinds...)
	cfg.Sizes, cfg.Budget = []int{1024, 4096}, budget
	tuner := libraryTuner{Library: Library{Tutti: "tutti", Race: compare.Config{Ranks: []int{2}}, Say: func(string) {}}, dialect: dialect, mpi: m.entrant, ranks: 2}
	var said strings.Builder
	if err := must(tuner.run(t.Context(), cfg)).Write(&said); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(cfg.Output) // there may be none
	return string(text), said.String()
}

// usualTime has a win at 1 KiB, and b at 4 KiB.
func usualTime(call mockCall) float64 {
	if call.algorithm == "a" && call.Bytes == 1024 || call.algorithm == "b" && call.Bytes == 4096 {
		return 1
	}
	return 2
}

func TestALibrarysFileHasOnlyWhatTheRaceConfirms(t *testing.T) {
	const small, large = "bcast 342 2048 a\n", "bcast 2049 12288 b\n"
	for name, c := range map[string]struct {
		departure  func(mockCall) (float64, error) // from the usual time, unless 0
		file, says string
	}{
		"all is confirmed": {func(mockCall) (float64, error) { return 0, nil }, small + large, "takes effect: in a second run, its 2 cells ran 2.00× (2.00–2.00)"},
		"a win does not come again": {func(call mockCall) (float64, error) {
			if call.setup == tuned && call.algorithm == "b" {
				return 2, nil
			}
			return 0, nil
		}, small, "its 1 cell ran 2.00×"},
		"the file slows another size": {func(call mockCall) (float64, error) {
			if call.setup == tuned && call.Bytes == 4096 {
				return 3, nil
			}
			return 0, nil
		}, "", "with their file 4 KiB ran 0.67×"},
		"an algorithm fails": {func(call mockCall) (float64, error) {
			if call.algorithm == "a" && call.Bytes == 4096 {
				return 0, errors.New("a wrong sum")
			}
			return 0, nil
		}, large, "the algorithm a is left out, since its job failed: a wrong sum"},
		"Tutti fails": {func(call mockCall) (float64, error) {
			if call.setup == withTutti {
				return 0, errors.New("no preload")
			}
			return 0, nil
		}, small + large, "Tutti is left out"},
	} {
		file, report := mockLibrary(func(_ context.Context, call mockCall) (float64, error) {
			if took, err := c.departure(call); took != 0 || err != nil {
				return took, err
			}
			return usualTime(call), nil
		}).tune(t, time.Hour, coll.Bcast)
		if file != c.file || !strings.Contains(report, c.says) {
			t.Errorf("%s: the file has %q, and the report is\n%s", name, file, report)
		}
	}
}

func TestAFileThatCanLeaveNoGapHasTheFastestWhereNoneWins(t *testing.T) {
	m := mockLibrary(func(_ context.Context, call mockCall) (float64, error) {
		if call.Bytes == 4096 && call.algorithm == "a" {
			return 3, nil
		} else if call.Bytes == 4096 {
			return 2, nil
		}
		return usualTime(call), nil
	})
	file, report := m.tuneAs(t, gaplessLibrary{m}, time.Hour, coll.Bcast)
	if file != "bcast 342 2048 a\nbcast 2049 12288 b\n" || !strings.Contains(report, "its 1 cell ran 2.00×") {
		t.Errorf("the file has %q, and the report is\n%s", file, report)
	}
}

func TestAWinnerThatFailsLaterIsDroppedThoughTheBudgetEnds(t *testing.T) {
	var last mockCall
	failed := false
	file, report := mockLibrary(func(ctx context.Context, call mockCall) (float64, error) {
		inSecondContest := call.Bytes == 4096 && last.Bytes == 4096 // whose jobs have no other size
		switch last = call; {
		case inSecondContest && failed:
			<-ctx.Done()
		case inSecondContest && call.algorithm == "a":
			failed = true
			return 0, errors.New("a wrong sum")
		case call.algorithm == "a" && call.Bytes == 4096: // second to b, which then loses its duel
			return 1.1, nil
		case inSecondContest && call.algorithm == "b":
			return 2, nil
		}
		return usualTime(call), nil
	}).tune(t, 2*time.Second, coll.Bcast)
	if file != "" || !strings.Contains(report, "a is left out") || !strings.Contains(report, "the budget ended") {
		t.Errorf("the file has %q, and the report is\n%s", file, report)
	}
}

func TestTheRaceTakesNothingFromTheBudget(t *testing.T) {
	const budget = 2 * time.Second
	slept := false
	file, report := mockLibrary(func(_ context.Context, call mockCall) (float64, error) {
		if call.setup == tuned && !slept {
			slept = true
			time.Sleep(budget)
		}
		return usualTime(call), nil
	}).tune(t, budget, coll.Bcast, coll.Reduce)
	if !strings.Contains(file, "reduce") {
		t.Errorf("the file has %q, and the report is\n%s", file, report)
	}
}

// Each time here is the number of its job.
func TestTimesOfJobsFarApartAreNotCompared(t *testing.T) {
	points, jobs := []rules.Stop{{Query: rules.Call(coll.Bcast, 2, 8)}, {Query: rules.Call(coll.Bcast, 2, 16)}}, 0
	watch := timeByJobs(points, func(_ context.Context, _ string, cells bench.Config) error {
		jobs++
		for _, cell := range must(bench.Cells(cells, 2)) {
			cells.Progress(bench.Result{Cell: cell, Microseconds: float64(jobs)})
		}
		return nil
	})
	jobOf := func(point int, algorithm string) float64 {
		return must(watch(t.Context(), points[point], []coll.Rule{{Algorithm: algorithm}}))
	}
	for range 20 {
		jobOf(0, installed)
		jobOf(0, "a")
	}
	if got := []float64{jobOf(1, installed), jobOf(1, "a"), jobOf(1, "b"), jobOf(1, installed)}; !slices.Equal(got, []float64{1, 2, 41, 39}) {
		t.Errorf("the second point got the times of the jobs %v", got)
	}
}
