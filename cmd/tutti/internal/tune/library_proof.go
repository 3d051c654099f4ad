package tune

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/cmd/tutti/internal/compare"
	"github.com/tutti/tutti/cmd/tutti/internal/compare/results"
	"github.com/tutti/tutti/cmd/tutti/internal/tune/native"
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/plan"
)

// proofRounds leaves enough for an interval where half of them are put aside, for their distance between the cores.
const proofRounds = 12

// prove races the file against the library as installed, and with Tutti. It drops each winner that is not faster
// there, or all if any size is slower, and races again until the file is as it will be written.
func (t *libraryTuner) prove(ctx context.Context, kind coll.Kind, sizes []int, found findings) error {
	for {
		inFile, raced := map[int]string{}, len(found.winners)
		if raced > 0 && !t.dialect.LeavesGaps() {
			maps.Copy(inFile, found.fastest)
		}
		maps.Copy(inFile, found.winners)
		choices := choicesOf(kind, sizes, inFile)
		t.Say(fmt.Sprintf("racing %v, with %s changed", kind, count(len(choices), "size")))
		rows, err := t.race(ctx, kind, sizes, choices)
		if err != nil {
			return err
		}
		for i, row := range rows {
			rows[i].algorithm, rows[i].won = inFile[row.Bytes], found.winners[row.Bytes] != ""
			gain := row.over(tuned)
			if _, high := gain.Interval(); len(gain) > 0 && high*margin < 1 && !rows[i].won {
				t.report.note("%v: the choices are dropped, since with their file %s ran %v as fast.", kind, config.FormatSize(row.Bytes), gain)
				clear(found.winners)
				break
			} else if gain.Median() < margin {
				delete(found.winners, row.Bytes)
			}
		}
		if len(found.winners) == raced {
			t.report.rows, t.report.choices = append(t.report.rows, rows...), append(t.report.choices, choices...)
			return nil
		}
	}
}

// race goes on without Tutti if that fails, since the file does not depend on it.
func (t *libraryTuner) race(ctx context.Context, kind coll.Kind, sizes []int, choices []native.Choice) (rows []libraryRow, err error) {
	race := t.Race
	race.Rounds = proofRounds
	race.Bench = bench.Config{Ops: []string{kind.String()}, Sizes: sizes, Budget: 3 * sampleTime}
	add := func(entrant compare.Entrant, failure error) {
		race.Entrants, err = append(race.Entrants, entrant), cmp.Or(err, failure)
	}
	if add(t.entrant(ctx, installed, nil)); choices != nil {
		add(t.entrant(ctx, tuned, choices))
	}
	var tuttiErr error
	if t.Tutti != "" {
		setup := t.Setup
		setup.Name = installed
		entrant, failure := t.mpi(ctx, setup.Underneath(t.Tutti))
		add(compare.Entrant{Name: withTutti, Measure: func(ctx context.Context, cfg bench.Config, ranks int) error {
			tuttiErr = entrant.Measure(ctx, cfg, ranks)
			return tuttiErr
		}}, failure)
	}
	if err != nil {
		return nil, err
	}
	report, err := compare.Run(ctx, race)
	if tuttiErr != nil && ctx.Err() == nil {
		t.report.leaveOut(kind, "Tutti", tuttiErr)
		t.Tutti = ""
		return t.race(ctx, kind, sizes, choices)
	}
	if err != nil {
		return nil, err
	}
	for _, cell := range results.ByCell(report.Results) {
		row := libraryRow{Cell: cell[0].Cell, bySetup: map[string]bench.Result{}}
		for _, r := range cell {
			row.bySetup[r.Setup] = r
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// choicesOf lets each winner reach halfway to the next size, and at most three times as far as its own.
func choicesOf(kind coll.Kind, sizes []int, winners map[int]string) (choices []native.Choice) {
	const reach, longFrom = 3, 2 << 20
	halfway := func(a, b int) int { return int(math.Sqrt(float64(a) * float64(b))) }
	for i, size := range sizes {
		covered := coll.Range{From: size/reach + 1, To: size * reach}
		switch {
		case i > 0:
			covered.From = max(covered.From, halfway(sizes[i-1], size)+1)
		case size <= leastSize:
			covered.From = 0
		}
		switch {
		case i+1 < len(sizes):
			covered.To = min(covered.To, halfway(size, sizes[i+1]))
		case size >= longFrom || kind == coll.Barrier:
			covered.To = plan.Unlimited
		}
		if winners[size] != "" {
			choices = append(choices, native.Choice{Kind: kind, Sizes: covered, Algorithm: winners[size]})
		}
	}
	return choices
}
