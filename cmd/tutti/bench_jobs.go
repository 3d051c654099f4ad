package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/signal"
	"runtime"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/cmd/tutti/internal/compare"
	"github.com/tutti/tutti/cmd/tutti/internal/launch"
)

// mostDefaultRanks keeps a run without arguments to a few seconds on a large machine.
const mostDefaultRanks = 8

// runJobs starts the jobs, and reports what they measured. Tutti alone is a comparison with one entrant.
func (b *benchCommand) runJobs(cmd *cobra.Command) error {
	r, err := b.plan(cmd)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	bar := newProgressBar(cmd.ErrOrStderr())
	r.Progress = bar.show
	report, err := compare.Run(ctx, r)
	if bar.clear(); report != nil && len(report.Results) > 0 {
		if err == nil {
			warnOfUnused(cmd, report)
		}
		err = errors.Join(err, b.output.write(cmd.OutOrStdout(), report))
	}
	if err != nil {
		return &exitError{statusFailed, err}
	}
	return nil
}

// plan checks the whole command line, so that a mistake is reported once and at once.
func (b *benchCommand) plan(cmd *cobra.Command) (r compare.Config, err error) {
	if len(b.sweep) > 0 && b.job.Ranks != 0 {
		return r, errors.New("-n and --sweep both give the number of ranks; leave one out")
	}
	if len(b.sweep) > 0 {
		b.job.Ranks = slices.Max(b.sweep)
	}
	if b.job, err = ofSelf(b.job, max(2, min(launch.Cores(), mostDefaultRanks))); err != nil {
		return r, err
	}
	if len(b.sweep) == 0 {
		b.sweep = []int{b.job.Ranks}
	}
	if _, err := b.countCells(); err != nil {
		return r, err
	}
	if err := b.output.check(); err != nil {
		return r, err
	}
	rivals, err := b.rivals(cmd)
	r = compare.Config{Bench: b.cfg, Ranks: b.sweep, Rounds: b.rounds, Entrants: append([]compare.Entrant{b.own(cmd.ErrOrStderr())}, rivals...)}
	hosts, _ := b.job.Hosts() // the job has been checked
	if r.Hosts = slices.Compact(hosts); len(rivals) == 0 {
		r.Rounds = cmp.Or(b.rounds, 1)
	} else if !onHosts(b.job) {
		r.CPUs = runtime.NumCPU()
	}
	return r, err
}

func (b *benchCommand) jobOf(ranks int) launch.Job {
	job := b.job
	job.Ranks, job.Nodes = ranks, min(job.Nodes, ranks)
	return job
}

// own returns Tutti's entrant, whose ranks run this same command line.
func (b *benchCommand) own(stderr io.Writer) compare.Entrant {
	return compare.Entrant{Name: "tutti", Measure: func(ctx context.Context, cfg bench.Config, ranks int) error {
		job := b.jobOf(ranks)
		job.Command = withFlags(job.Command, "--emit", "--method="+string(cfg.Method))
		job.Stdout, job.Stderr = &compare.Feed[bench.Result]{Record: cfg.Progress, Rest: stderr}, stderr
		status, err := launch.Run(ctx, job)
		if status != 0 && err == nil {
			err = fmt.Errorf("the job ended with status %d", status)
		}
		return err
	}}
}

// withFlags adds flags where they prevail over those of a command line.
func withFlags(command []string, flags ...string) []string {
	end := slices.Index(command, "--")
	if end < 0 {
		end = len(command)
	}
	return slices.Concat(command[:end], flags, command[end:])
}

// rivals returns each MPI set-up that was asked for, without Tutti underneath and with it.
func (b *benchCommand) rivals(cmd *cobra.Command) (entrants []compare.Entrant, err error) {
	setups, err := b.readSetups(cmd.Context())
	if err != nil || len(setups) == 0 {
		return nil, err
	}
	_, noPreload := launch.FindPreload()
	if noPreload != nil {
		cmd.PrintErrf("tutti: warning: the race will not have Tutti underneath the MPI libraries: %v\n", noPreload)
	}
	for _, setup := range setups {
		if setup.Nodes = b.job.Nodes; onHosts(b.job) {
			setup.Hosts = func(ranks int) ([]string, error) { return b.jobOf(ranks).Hosts() }
		}
		forms := []compare.Setup{setup}
		if noPreload == nil {
			forms = append(forms, setup.Underneath(b.job.Command[0]))
		}
		for _, form := range forms {
			entrant, err := compare.MPI(cmd.Context(), form)
			if err != nil {
				return nil, &exitError{statusFailed, err}
			}
			entrants = append(entrants, entrant)
		}
	}
	return entrants, nil
}

func (b *benchCommand) readSetups(ctx context.Context) (setups []compare.Setup, err error) {
	if b.setups != "" {
		if setups, err = compare.ReadSetups(ctx, b.setups); err != nil {
			return nil, err
		}
	}
	for _, text := range b.mpi {
		found := make([]compare.Setup, 1)
		if text == "all" {
			found, err = compare.Installed(ctx)
		} else {
			found[0], err = compare.ParseSetup(ctx, text)
		}
		if err != nil {
			return nil, fmt.Errorf("--mpi: %w", err)
		}
		setups = append(setups, found...)
	}
	return setups, nil
}
