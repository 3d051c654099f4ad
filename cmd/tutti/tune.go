package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/cmd/tutti/internal/compare"
	"github.com/tutti/tutti/cmd/tutti/internal/launch"
	"github.com/tutti/tutti/cmd/tutti/internal/tune"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/rules"
)

const mostPredicted = 16384

type tuneCommand struct {
	cfg   tune.Config
	job   launch.Job
	sizes []string
	mpi   string
	own   bool // this is a rank of a job that the command started

	profile, library string
}

func newTune() *cobra.Command {
	var t tuneCommand
	cmd := &cobra.Command{
		Use:   "tune [flags] -o FILE [COLLECTIVE...]",
		Short: "Measure the algorithms, and write the rules that choose the fastest",
		Long: `Measure the algorithms and their parameters, and write rules for those that
beat the present ones beyond noise. It starts its own ranks, unless a launcher
started it as one. Rank 0 writes FILE after each finding, so an interrupted run
keeps what it has. If FILE has rules already, tuning goes on from them.

With --library, time an MPI library's own algorithms instead, and write the
file that it loads: .conf for Open MPI (or .json from version 6), .json for
MPICH, and .sh for Intel MPI.`,
		Example: `  tutti tune -o node.rules
  srun -N 8 tutti tune --budget 5m -o cluster.rules
  tutti tune -n 16 --stats solver.log --mpi mpiexec -o solver.rules
  tutti tune -n 16 --library mpiexec.mpich -o mpich.json allreduce bcast`,
		Args: cobra.ArbitraryArgs,
		RunE: t.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&t.cfg.Output, "output", "o", "", "write the rules to `FILE`")
	placementFlags(flags, &t.job)
	flags.DurationVar(&t.cfg.Budget, "budget", 45*time.Second, "search for at most about `TIME`")
	flags.StringSliceVar(&t.sizes, "sizes", nil, "`SIZES` in bytes, as in tutti bench (default nine, from 8 to 4M)")
	flags.StringVar(&t.cfg.Stats, "stats", "", "tune for the calls in `FILE`, a program's output under TUTTI_STATS=1")
	flags.StringVar(&t.profile, "profile", "", "tune for the costliest calls in `FILE`, which a job wrote under TUTTI_PROFILE")
	flags.IntVar(&t.cfg.Predict, "predict", 128, "from a job of several nodes, predict rules for up to `K` nodes")
	flags.StringVar(&t.mpi, "mpi", "", "then race an MPI's own collectives, for as long again; `SETUP` is as in tutti bench")
	flags.StringVar(&t.library, "library", "", "tune the MPI library of `SETUP`, and not Tutti; the default budget is then 20m")
	flags.BoolVar(&t.own, "own", false, "")
	flags.Lookup("own").Hidden = true
	return cmd
}

func (t *tuneCommand) run(cmd *cobra.Command, collectives []string) error {
	if err := t.parse(collectives); err != nil {
		return err
	}
	if cmd.Flags().Changed("library") { // an unset $MPIEXEC must not have Tutti tuned
		return t.tuneLibrary(cmd)
	}
	if err := checkPlainName(t.cfg.Output); err != nil {
		return err
	}
	if !isRank() {
		return t.runJobs(cmd)
	}
	return failed(t.asRank(cmd))
}

func failed(err error) error {
	if err == nil {
		return nil
	}
	return &exitError{statusFailed, err}
}

func (t *tuneCommand) parse(collectives []string) error {
	for _, list := range collectives {
		for name := range strings.SplitSeq(list, ",") {
			kind, err := rules.ParseKind(name)
			if err != nil {
				return err
			}
			t.cfg.Kinds = append(t.cfg.Kinds, kind)
		}
	}
	for _, text := range t.sizes {
		sizes, err := parseSizes(text)
		if err != nil {
			return fmt.Errorf("--sizes: %w", err)
		}
		t.cfg.Sizes = append(t.cfg.Sizes, sizes...)
	}
	settings, err := config.Load(os.Environ(), nil)
	switch {
	case err != nil:
		return err
	case t.cfg.Output == "":
		return errors.New("name the file for the rules, as in -o cluster.rules")
	case t.cfg.Budget <= 0:
		return errors.New("--budget must be above 0, as in 90s or 5m")
	case t.cfg.Predict < 0 || t.cfg.Predict > mostPredicted:
		return fmt.Errorf("--predict takes from 0 to %d nodes", mostPredicted)
	case t.cfg.Stats != "" && t.sizes != nil:
		return errors.New("--stats and --sizes both give the sizes; leave one out")
	case t.cfg.Stats != "" && t.profile != "":
		return errors.New("--stats and --profile both give the calls; leave one out")
	case settings.Algorithms != "":
		return errors.New("TUTTI_ALGORITHM would override the rules that tuning writes; unset it")
	case settings.Reproducible:
		return errors.New("TUTTI_REPRODUCIBLE takes the choice of a reduction's algorithm from the rules; unset it to tune")
	}
	return nil
}

func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM)
}

func (t *tuneCommand) asRank(cmd *cobra.Command) (err error) {
	world, err := tutti.Init(cmd.Context())
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, world.Close()) }()
	switch {
	case t.mpi != "" && !t.own:
		return errors.New("--mpi starts jobs of its own; run tutti tune without a launcher")
	case cmd.Flags().Changed("ranks") && t.job.Ranks != world.Size():
		return fmt.Errorf("-n is %d, but the launcher started %d ranks; leave it out", t.job.Ranks, world.Size())
	}
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	if world.Rank() == 0 {
		if err := t.useProfile(world.Size(), cmd.ErrOrStderr()); err != nil {
			return err
		}
		cmd.PrintErrf("tutti: tuning %d ranks for up to %v; an interruption keeps what has been found\n", world.Size(), t.cfg.Budget)
	}
	report, err := tune.Run(ctx, world, t.cfg)
	return printReport(cmd, report, err)
}

func printReport(cmd *cobra.Command, report *tune.Report, err error) error {
	if report == nil {
		return err
	}
	return errors.Join(err, report.Write(cmd.OutOrStdout()))
}

// runJobs checks what it can, so that a mistake is reported once and at once, and starts the jobs.
func (t *tuneCommand) runJobs(cmd *cobra.Command) (err error) {
	if t.job, err = ofSelf(t.job, max(2, launch.Cores())); err != nil {
		return err
	}
	hosts, err := t.job.Hosts()
	if err != nil {
		return err
	}
	if err := t.useProfile(t.job.Ranks, io.Discard); err != nil {
		return failed(err)
	}
	if err := t.cfg.Check(t.job.Ranks); err != nil {
		return failed(err)
	}
	setup, err := t.setup(cmd.Context())
	if err != nil {
		return fmt.Errorf("--mpi: %w", err)
	}
	job := t.job
	job.Command, job.Stdout, job.Stderr = withFlags(job.Command, "--own"), cmd.OutOrStdout(), cmd.ErrOrStderr()
	if status, err := launch.Run(cmd.Context(), job); status != 0 || err != nil {
		return &exitError{cmp.Or(status, statusFailed), err}
	}
	if t.mpi == "" {
		return nil
	}
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	cmd.PrintErrf("\ntutti: racing %s for up to %v\n", setup.Library.Name(), t.cfg.Budget)
	nodes := max(t.job.Nodes, len(slices.Compact(slices.Sorted(slices.Values(hosts)))))
	report, err := tune.CompareHost(ctx, t.cfg, setup, t.job.Ranks, nodes)
	return failed(printReport(cmd, report, err))
}

// setup returns the library of --mpi, with Tutti underneath.
func (t *tuneCommand) setup(ctx context.Context) (setup compare.Setup, err error) {
	if t.mpi == "" {
		return setup, nil
	}
	if setup, err = compare.ParseSetup(ctx, t.mpi); err != nil {
		return setup, err
	}
	if setup.Nodes = t.job.Nodes; len(t.job.HostList) > 0 || t.job.Hostfile != "" {
		setup.Hosts = func(int) ([]string, error) { return t.job.Hosts() }
	}
	_, err = launch.FindPreload()
	return setup.Underneath(t.job.Command[0]), err
}
