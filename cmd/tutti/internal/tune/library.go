package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/cmd/tutti/internal/compare"
	"github.com/tutti/tutti/cmd/tutti/internal/tune/native"
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/rules"
	"github.com/tutti/tutti/internal/textfile"
)

// The set-ups of the race that proves a tuning.
const (
	installed = "installed"
	tuned     = "tuned"
	withTutti = "installed+tutti"
)

// A Library is an MPI library whose own algorithms are to be tuned.
type Library struct {
	Setup compare.Setup
	Tutti string         // the command, if it can go underneath
	Race  compare.Config // with the ranks, CPUs and hosts
	Say   func(progress string)
}

// A libraryTuner loads each algorithm on trial through a file like the one that it will write. So only what such a
// file can bring about is ever found.
type libraryTuner struct {
	Library
	dialect native.Dialect
	ranks   int
	trial   string        // the path of that file
	longest time.Duration // of the jobs of the library as installed
	report  LibraryReport
}

// Tune searches the library's algorithms one collective at a time, and writes to cfg.Output those that a race confirms.
// If ctx ends, the file keeps what has been confirmed, and the report comes with an error.
func (l Library) Tune(ctx context.Context, cfg Config) (*LibraryReport, error) {
	t := &libraryTuner{Library: l, ranks: l.Race.Ranks[0], report: LibraryReport{library: l.Setup.Library.Name()}}
	calls, err := cfg.calls(t.ranks)
	if err != nil {
		return nil, err
	}
	path, err := filepath.Abs(cfg.Output)
	if err != nil {
		return nil, err
	}
	if t.dialect, err = native.Of(ctx, l.Setup, t.ranks, path); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(filepath.Dir(path), ".tutti-trial") // where other hosts can read it too
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w; choose another path", cfg.Output, errors.Unwrap(err))
	}
	defer os.RemoveAll(dir)
	t.trial = filepath.Join(dir, filepath.Base(path))

	var kinds []coll.Kind
	for _, call := range calls {
		if !slices.Contains(kinds, call.Kind) {
			kinds = append(kinds, call.Kind)
		}
	}
	if err := t.checkUntuned(kinds); err != nil {
		return nil, err
	}
	write, left := textfile.Supersede, cfg.Budget
	for i, kind := range kinds {
		began, before := time.Now(), len(t.report.choices)
		err = t.tune(ctx, slices.DeleteFunc(slices.Clone(calls), func(q plan.Query) bool { return q.Kind != kind }), left/time.Duration(len(kinds)-i))
		if left -= time.Since(began); len(t.report.choices) > before {
			tuning := t.dialect.Tuning(path, t.report.choices)
			t.report.usage, err, write = tuning.Usage, cmp.Or(err, writeAll(tuning, write)), textfile.Write
		}
		if err != nil {
			break
		}
	}
	if ctx.Err() != nil {
		err = interruption{context.Cause(ctx)}
	}
	if err != nil && len(t.report.rows) == 0 {
		return nil, err
	}
	return &t.report, err
}

// checkUntuned refuses a set-up that has a variable of the tuning already, as one has whose shell has loaded an older file.
func (t *libraryTuner) checkUntuned(kinds []coll.Kind) error {
	for _, kind := range kinds {
		algorithms := t.dialect.Algorithms(kind)
		if len(algorithms) == 0 {
			continue
		}
		for _, entry := range t.dialect.Tuning(t.trial, everySize(kind, algorithms[0])).Env {
			name, _, _ := strings.Cut(entry, "=")
			sets := func(word string) bool {
				word, _, _ = strings.Cut(word, "=")
				return word == name || "OMPI_MCA_"+word == name
			}
			if os.Getenv(name) != "" || slices.ContainsFunc(slices.Concat(t.Setup.Env, t.Setup.Flags), sets) {
				return fmt.Errorf("%s is set, so the library would not run as installed; unset it, or take it out of the set-up", name)
			}
		}
	}
	return nil
}

func everySize(kind coll.Kind, algorithm string) []native.Choice {
	return []native.Choice{{Kind: kind, Sizes: coll.Range{To: plan.Unlimited}, Algorithm: algorithm}}
}

func writeAll(tuning native.Tuning, write func(path string, data []byte) error) (err error) {
	for path, text := range tuning.Files {
		err = cmp.Or(err, write(path, []byte(text)))
	}
	return err
}

// tune takes the calls of one collective. The budget is for the search; the race that follows takes what it needs.
func (t *libraryTuner) tune(ctx context.Context, calls []plan.Query, budget time.Duration) error {
	kind := calls[0].Kind
	algorithms := t.dialect.Algorithms(kind)
	if len(algorithms) < 2 {
		t.report.note("%v: the library's file has no algorithms to choose among.", kind)
		return nil
	}
	t.Say(fmt.Sprintf("timing %d algorithms for %v", len(algorithms), kind))
	winners := map[int]string{}
	if err := clock(ctx, budget)(1, func(ctx context.Context) error { return t.search(ctx, calls, algorithms, winners) }); err != nil {
		return err
	}
	if n := len(calls) - len(winners); n > 0 {
		t.report.note("%v: the budget ended before %s; raise --budget, or name fewer collectives.", kind, count(n, "size"))
	}
	if len(winners) == 0 {
		return nil
	}
	var sizes []int
	for _, call := range calls {
		sizes = append(sizes, rules.Size(call))
	}
	slices.Sort(sizes)
	return t.prove(ctx, kind, sizes, winners)
}

// search notes the winner at each size, or "" where the library's own choice stands.
func (t *libraryTuner) search(ctx context.Context, calls []plan.Query, algorithms []string, winners map[int]string) error {
	timer := &jobTimer{start: t.try, times: map[timeKey][]float64{}}
	for _, call := range calls {
		timer.points = append(timer.points, rules.Stop{Query: call})
	}
	failed := map[string]bool{}
	for _, p := range timer.points {
		c := contest{installed, func(algorithm string) (float64, error) {
			if failed[algorithm] {
				return math.Inf(1), nil
			}
			took, err := timer.time(ctx, p, []coll.Rule{{Algorithm: algorithm}})
			if err == nil || algorithm == installed || ctx.Err() != nil {
				return took, cmp.Or(context.Cause(ctx), err)
			}
			failed[algorithm] = true
			t.report.note("%v: the algorithm %s is left out, since its job failed: %.120s", p.Kind, algorithm, strings.Join(strings.Fields(err.Error()), " "))
			return math.Inf(1), nil
		}}
		winner, _, _, err := c.hold(algorithms)
		if err != nil {
			return err
		}
		winners[rules.Size(p.Query)] = winner
	}
	for size, winner := range winners {
		if failed[winner] {
			winners[size] = ""
		}
	}
	return nil
}

// try times some cells of one collective with an algorithm for all sizes. One that hangs is stopped.
func (t *libraryTuner) try(ctx context.Context, algorithm string, cells bench.Config) error {
	var choices []native.Choice
	if algorithm != installed {
		kind, _ := rules.ParseKind(cells.Ops[0]) // the timer has spelt it
		choices = everySize(kind, algorithm)
		var stop context.CancelFunc
		ctx, stop = context.WithTimeoutCause(ctx, 10*(time.Second+t.longest), errors.New("it took over ten times as long as the library's own choice"))
		defer stop()
	}
	entrant, err := t.entrant(ctx, algorithm, choices)
	if err != nil {
		return err
	}
	t.Race.Bench = cells
	began := time.Now()
	if err = entrant.Measure(ctx, t.Race.ConfigFor(t.ranks), t.ranks); choices == nil {
		t.longest = max(t.longest, time.Since(began))
	}
	return cmp.Or(context.Cause(ctx), err)
}

// entrant returns the library with the file for some choices.
func (t *libraryTuner) entrant(ctx context.Context, name string, choices []native.Choice) (compare.Entrant, error) {
	setup := t.Setup
	if setup.Name = name; choices != nil {
		tuning := t.dialect.Tuning(t.trial, choices)
		if err := writeAll(tuning, textfile.Write); err != nil {
			return compare.Entrant{}, err
		}
		setup.Env = slices.Concat(setup.Env, tuning.Env)
	}
	return compare.MPI(ctx, setup)
}
