package main

import (
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti/cmd/tutti/internal/compare"
	"github.com/tutti/tutti/cmd/tutti/internal/launch"
	"github.com/tutti/tutti/cmd/tutti/internal/tune"
)

// libraryBudget is longer than the usual one, since each measurement is a job.
const libraryBudget = 20 * time.Minute

// tuneLibrary carries out `tutti tune --library`.
func (t *tuneCommand) tuneLibrary(cmd *cobra.Command) (err error) {
	switch {
	case isRank():
		return errors.New("--library starts jobs of its own; run tutti tune without a launcher")
	case t.mpi != "":
		return errors.New("--mpi tunes Tutti, and --library an MPI library; leave one out")
	case t.job.Nodes != 0:
		return errors.New("an MPI library knows nothing of pretend nodes; leave --nodes out, or give --hosts")
	case !cmd.Flags().Changed("budget"):
		t.cfg.Budget = libraryBudget
	}
	if err := checkWritable(t.cfg.Output); err != nil {
		return err
	}
	if t.job, err = ofSelf(t.job, max(2, launch.Cores())); err != nil {
		return err
	}
	if err := t.useProfile(t.job.Ranks, cmd.ErrOrStderr()); err != nil {
		return failed(err)
	}
	l := tune.Library{
		Race: compare.Config{Ranks: []int{t.job.Ranks}, CPUs: runtime.NumCPU()}, Tutti: t.job.Command[0],
		Say: func(progress string) { cmd.PrintErrln("tutti:", progress) },
	}
	if l.Setup, err = compare.ParseSetup(cmd.Context(), t.library); err != nil {
		return fmt.Errorf("--library: %w", err)
	}
	if onHosts(t.job) {
		l.Race.CPUs, l.Setup.Hosts = 0, func(int) ([]string, error) { return t.job.Hosts() }
	}
	if _, err := launch.FindPreload(); err != nil {
		l.Tutti = ""
		cmd.PrintErrf("tutti: warning: the report will not have Tutti underneath the library: %v\n", err)
	}
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	report, err := l.Tune(ctx, t.cfg)
	if report != nil {
		err = errors.Join(err, report.Write(cmd.OutOrStdout()))
	}
	return failed(err)
}
