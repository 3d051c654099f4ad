// Package race times Tutti and MPI libraries by one method, in interleaved rounds.
//
// A round starts a fresh job for each entrant. A machine's speed drifts, and differs from job to job, so only
// entrants that took turns can be compared, and it is the rounds that give the confidence interval.
package race

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tutti/tutti/internal/meter"
)

// UsualRounds is the least odd number of rounds whose range holds the median with 95 % confidence.
const UsualRounds = 7

// An Entrant is one way to run the cells.
type Entrant struct {
	Name, Description string

	// Measure runs one job, and gives each result to cfg.Progress.
	Measure func(ctx context.Context, cfg meter.Config, ranks int) error
}

// A Race is what to measure, and with whom.
type Race struct {
	Config   meter.Config
	Ranks    []int // each number of ranks has jobs of its own
	Rounds   int   // 0 is UsualRounds
	Entrants []Entrant

	// CPUs is how many the ranks have, or 0 if they are on other hosts. Beyond it the default method is the loop.
	CPUs int

	// Progress, if not nil, is told of each result, and of how far the race has come.
	Progress func(done, total int, last meter.Result)
}

// Run returns one result for each cell and entrant, whose samples are the rounds' medians. An entrant that fails
// drops out. The report then comes with an error, and has all that was measured, as it does if ctx ends.
func Run(ctx context.Context, race Race) (*meter.Report, error) {
	rounds, total := cmp.Or(race.Rounds, UsualRounds), 0
	for _, ranks := range race.Ranks {
		cells, err := meter.Cells(race.Config, ranks)
		if err != nil {
			return nil, err
		}
		total += rounds * len(race.Entrants) * len(cells)
	}
	report := meter.NewReport(race.Config)
	report.Setups = map[string]string{}
	for _, entrant := range race.Entrants {
		if _, taken := report.Setups[entrant.Name]; taken {
			return nil, fmt.Errorf("two set-ups are called %s; give one another name, as in 'NAME: mpiexec'", entrant.Name)
		}
		report.Setups[entrant.Name] = entrant.Description
	}

	failures := make([]error, len(race.Entrants))
	sweep := meter.LargestFirst(race.Ranks)
	for round := range rounds {
		for _, ranks := range sweep {
			for turn := range race.Entrants {
				i := (turn + round) % len(race.Entrants) // nobody always goes first
				if failures[i] != nil || ctx.Err() != nil {
					continue
				}
				entrant, cfg := race.Entrants[i], race.configFor(sweep[0])
				if len(report.Results) > 0 {
					cfg.Method = cmp.Or(report.Results[0].Method, cfg.Method)
				}
				cfg.Progress = func(result meter.Result) {
					result.Setup = entrant.Name
					if report.Results = append(report.Results, result); race.Progress != nil {
						race.Progress(len(report.Results), total, result)
					}
				}
				if err := entrant.Measure(ctx, cfg, ranks); err != nil {
					failures[i] = fmt.Errorf("%s on %d ranks: %w", entrant.Name, ranks, err)
				}
			}
		}
	}
	if len(race.Entrants) > 1 {
		report.Results = meter.AtLikeDistances(report.Results)
	}
	meter.SortByRanks(report, race.Ranks)
	return meter.Merged(report), cmp.Or(context.Cause(ctx), errors.Join(failures...))
}

// configFor chooses the method for the first job. The one that it then uses holds for all the others.
func (race Race) configFor(ranks int) meter.Config {
	cfg := race.Config
	if cfg.Method == "" && (len(race.Entrants) > 1 || race.CPUs > 0) {
		if cfg.Method = meter.Gated; race.CPUs > 0 && ranks > race.CPUs && cfg.Skew == 0 {
			cfg.Method = meter.Loop
		}
	}
	return cfg
}
