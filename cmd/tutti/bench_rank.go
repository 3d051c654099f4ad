package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/cmd/tutti/internal/compare"
	"github.com/tutti/tutti/cmd/tutti/internal/compare/results"
	"github.com/tutti/tutti/internal/engine"
)

// asRank does one rank's part in a job, which this command or some launcher has started.
func (b *benchCommand) asRank(cmd *cobra.Command) (err error) {
	world, err := tutti.Init(cmd.Context())
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, world.Close()) }()
	if b.emit {
		if world.Rank() == 0 {
			// The command that reads these notices if any is missing.
			b.cfg.Progress = func(r bench.Result) { _ = compare.Emit(cmd.OutOrStdout(), r) }
		}
		_, err := bench.Run(cmd.Context(), world, b.cfg)
		return err
	}
	switch {
	case len(b.mpi) > 0 || b.setups != "" || b.rounds > 1:
		return errors.New("races and rounds start jobs of their own; run tutti bench without a launcher")
	case cmd.Flags().Changed("ranks") && b.job.Ranks != world.Size():
		return fmt.Errorf("-n is %d, but the launcher started %d ranks; leave it out", b.job.Ranks, world.Size())
	case len(b.sweep) == 0:
		b.sweep = []int{world.Size()}
	case slices.Max(b.sweep) > world.Size():
		return fmt.Errorf("--sweep asks for %d ranks, but the launcher started %d; start more", slices.Max(b.sweep), world.Size())
	}
	total, err := b.countCells()
	if err != nil {
		return err
	}
	if world.Rank() != 0 {
		return b.runSweep(cmd.Context(), world)
	}
	if err := b.output.check(); err != nil {
		world.Abort(err)
		return err
	}
	report, bar := bench.NewReport(b.cfg), newProgressBar(cmd.ErrOrStderr())
	report.Hosts = engine.Of(world).Hosts()
	b.cfg.Progress = func(r bench.Result) {
		report.Results = append(report.Results, r)
		bar.show(len(report.Results), total, r)
	}
	err = b.runSweep(cmd.Context(), world)
	if bar.clear(); err != nil {
		return err
	}
	results.SortByRanks(report, b.sweep)
	warnOfUnused(cmd, report)
	return b.output.write(cmd.OutOrStdout(), report)
}

// countCells also finds any mistake in what was asked for, before anything runs.
func (b *benchCommand) countCells() (total int, err error) {
	for _, ranks := range b.sweep {
		cells, err := bench.Cells(b.cfg, ranks)
		if err != nil {
			return 0, err
		}
		total += len(cells)
	}
	return total, nil
}

// runSweep measures on the job's first so many ranks, while the others wait.
func (b *benchCommand) runSweep(ctx context.Context, world *tutti.Comm) error {
	for _, ranks := range results.LargestFirst(b.sweep) {
		part, err := world.Split(ctx, min(0, ranks-1-world.Rank()), 0) // a negative color sits out
		if err == nil && part != nil {
			var report *bench.Report
			if report, err = bench.Run(ctx, part, b.cfg); err == nil && len(report.Results) > 0 {
				b.cfg.Method = report.Results[0].Method // every rank of a later part is in this one
			}
			err = cmp.Or(err, part.Close())
		}
		if err != nil {
			return err
		}
	}
	return nil
}
