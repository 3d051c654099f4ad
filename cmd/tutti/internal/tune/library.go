package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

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
	mpi     func(context.Context, compare.Setup) (compare.Entrant, error)
	ranks   int
	left    time.Duration // of the budget, which only searching uses up
	trial   string        // the path of that file
	longest time.Duration // of the jobs of the library as installed
	report  LibraryReport
}

// Tune searches the library's algorithms one collective at a time, and writes to cfg.Output those that a race confirms.
// If ctx ends, the file keeps what has been confirmed, and the report comes with an error.
func (l Library) Tune(ctx context.Context, cfg Config) (*LibraryReport, error) {
	dialect, err := native.Of(ctx, l.Setup, l.Race.Ranks[0], cfg.Output)
	if err != nil {
		return nil, err
	}
	t := &libraryTuner{Library: l, dialect: dialect, mpi: compare.MPI, ranks: l.Race.Ranks[0]}
	return t.run(ctx, cfg)
}

func (t *libraryTuner) run(ctx context.Context, cfg Config) (*LibraryReport, error) {
	t.left, t.report.library = cfg.Budget, t.Setup.Library.Name()
	calls, err := cfg.calls(t.ranks)
	if err != nil {
		return nil, err
	}
	path, err := filepath.Abs(cfg.Output)
	if err != nil {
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
	write := textfile.Supersede
	for i, kind := range kinds {
		before := len(t.report.choices)
		err = t.tune(ctx, slices.DeleteFunc(slices.Clone(calls), func(q plan.Query) bool { return q.Kind != kind }), t.left/time.Duration(len(kinds)-i))
		if len(t.report.choices) > before {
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
	began := time.Now()
	found, err := t.search(ctx, calls, algorithms, budget)
	if t.left -= time.Since(began); err != nil {
		return err
	}
	if n := len(calls) - len(found.fastest); n > 0 {
		t.report.note("%v: the budget ended before %s; raise --budget, or name fewer collectives.", kind, count(n, "size"))
	}
	if len(found.fastest) == 0 {
		return nil
	}
	var sizes []int
	for _, call := range calls {
		sizes = append(sizes, rules.Size(call))
	}
	slices.Sort(sizes)
	return t.prove(ctx, kind, sizes, found)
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
	return t.mpi(ctx, setup)
}
