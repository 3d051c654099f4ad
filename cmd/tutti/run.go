package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti/cmd/tutti/internal/launch"
)

func newRun() *cobra.Command {
	var (
		job    launch.Job
		dryRun bool
	)
	cmd := &cobra.Command{
		Use:   "run [-n N] [flags] PROG [ARGS...]",
		Short: "Start N ranks of a program",
		Long: `Start N ranks of a program and wait for them. They run on the listed hosts,
or on the nodes of a Slurm allocation, or else on this machine.

Flags after PROG belong to PROG. Rank 0 gets stdin. The exit status is that of
the first rank to fail; one that aborted counts last.`,
		Example: `  tutti run -n 4 ./solver --steps 100
  tutti run -n 2 --tag-output -x TUTTI_VERBOSE=1 ./solver
  tutti run --hosts cn1,cn2 --per-node 32 ./solver`,
		RunE: func(cmd *cobra.Command, args []string) error {
			job.Command = args
			if dryRun {
				return printHosts(cmd, job)
			}
			job.Stdin = os.Stdin
			return runJob(cmd, job)
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.SortFlags = false
	placementFlags(flags, &job)
	flags.IntVar(&job.CPUsPerRank, "cpus-per-rank", 0, "bind each rank to `K` CPUs (default: an even share)")
	flags.StringVar((*string)(&job.Bind), "bind", string(launch.BindCores), "`MODE` of binding ranks to CPUs: cores or none")
	flags.StringArrayVarP(&job.Export, "export", "x", nil, "give the ranks `VAR`, or VAR=value; may be repeated")
	flags.BoolVar(&job.TagOutput, "tag-output", false, "start each line of output with its rank")
	flags.BoolVar(&job.KeepGoing, "keep-going", false, "let the other ranks run on when one fails")
	flags.Func("min-ranks", "keep going, and succeed if at least `N` ranks do", func(text string) (err error) {
		if job.MinRanks, err = strconv.Atoi(text); err == nil && job.MinRanks == 0 {
			return errors.New("give a number from 1 to the job's ranks") // 0 would not even keep going
		}
		return err
	})
	flags.BoolVar(&dryRun, "dry-run", false, "print each rank's host, and start nothing")
	return cmd
}

func runJob(cmd *cobra.Command, job launch.Job) error {
	job.Stdout, job.Stderr = cmd.OutOrStdout(), cmd.ErrOrStderr()
	if status, err := launch.Run(cmd.Context(), job); status != 0 {
		return &exitError{status, err}
	}
	return nil
}

func printHosts(cmd *cobra.Command, job launch.Job) error {
	hosts, err := job.Hosts()
	if err != nil {
		return err
	}
	for rank, host := range hosts {
		if _, err := fmt.Fprintln(cmd.OutOrStdout(), rank, host); err != nil {
			return &exitError{statusFailed, err}
		}
	}
	return nil
}
