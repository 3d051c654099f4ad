// Package compare times Tutti and MPI libraries by one method, in interleaved rounds.
//
// A round starts a fresh job for each entrant. A machine's speed drifts, and differs from job to job, so only
// entrants that took turns can be compared, and it is the rounds that give the confidence interval.
package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/cmd/tutti/internal/compare/results"
)

// UsualRounds is the least odd number of rounds whose range holds the median with 95 % confidence.
const UsualRounds = 7

// An Entrant is one way to run the cells.
type Entrant struct {
	Name, Description string

	// Measure runs one job, and gives each result to cfg.Progress.
	Measure func(ctx context.Context, cfg bench.Config, ranks int) error
}

// A Config is what to measure, and with whom.
type Config struct {
	Bench    bench.Config
	Ranks    []int // each number of ranks has jobs of its own
	Rounds   int   // 0 is UsualRounds
	Entrants []Entrant
	Hosts    []string // for the record

	// CPUs is how many the ranks have, or 0 if they are on other hosts. Beyond it the default method is the loop.
	CPUs int

	// Progress, if not nil, is told of each result, and of how many there are to be.
	Progress func(done, total int, last bench.Result)
}

// Run returns one result for each cell and entrant, whose samples are the rounds' medians. An entrant that fails
// drops out. The report then comes with an error, and has all that was measured, as it does if ctx ends.
func Run(ctx context.Context, c Config) (*bench.Report, error) {
	rounds, total := cmp.Or(c.Rounds, UsualRounds), 0
	for _, ranks := range c.Ranks {
		cells, err := bench.Cells(c.Bench, ranks)
		if err != nil {
			return nil, err
		}
		total += rounds * len(c.Entrants) * len(cells)
	}
	report := bench.NewReport(c.Bench)
	report.Hosts, report.Setups = c.Hosts, map[string]string{}
	for _, entrant := range c.Entrants {
		if _, taken := report.Setups[entrant.Name]; taken {
			return nil, fmt.Errorf("two set-ups are called %s; give one another name, as in 'NAME: mpiexec'", entrant.Name)
		}
		report.Setups[entrant.Name] = entrant.Description
	}

	failures := make([]error, len(c.Entrants))
	sweep := results.LargestFirst(c.Ranks)
	for round := range rounds {
		for _, ranks := range sweep {
			for turn := range c.Entrants {
				i := (turn + round) % len(c.Entrants) // nobody always goes first
				if failures[i] != nil || ctx.Err() != nil {
					continue
				}
				entrant, cfg := c.Entrants[i], c.ConfigFor(sweep[0])
				if len(report.Results) > 0 {
					cfg.Method = cmp.Or(report.Results[0].Method, cfg.Method)
				}
				cfg.Progress = func(result bench.Result) {
					result.Setup, result.Rounds = entrant.Name, []int{round + 1}
					if report.Results = append(report.Results, result); c.Progress != nil {
						c.Progress(len(report.Results), total, result)
					}
				}
				if err := entrant.Measure(ctx, cfg, ranks); err != nil {
					failures[i] = fmt.Errorf("%s on %d ranks: %w", entrant.Name, ranks, err)
				}
			}
		}
	}
	if len(c.Entrants) > 1 {
		report.Results = results.AtLikeDistances(report.Results)
	}
	results.SortByRanks(report, c.Ranks)
	return results.Merged(report), cmp.Or(context.Cause(ctx), errors.Join(failures...))
}

// ConfigFor chooses the method for the first job. The one that it then uses holds for all the others.
func (c Config) ConfigFor(ranks int) bench.Config {
	cfg := c.Bench
	if cfg.Method == "" && (len(c.Entrants) > 1 || c.CPUs > 0) {
		if cfg.Method = bench.Gated; c.CPUs > 0 && ranks > c.CPUs && cfg.Skew == 0 {
			cfg.Method = bench.Loop
		}
	}
	return cfg
}
