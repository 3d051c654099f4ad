package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti/cmd/tutti/internal/doctor"
	"github.com/tutti/tutti/cmd/tutti/internal/launch"
)

func newDoctor() *cobra.Command {
	var (
		job    launch.Job
		format string
	)
	writers := map[string]func(*doctor.Report, io.Writer) error{"table": (*doctor.Report).WriteTable, "json": (*doctor.Report).WriteJSON}
	cmd := &cobra.Command{
		Use:   "doctor [flags]",
		Short: "Say what this machine or job can use, and why not the rest",
		Long: `Check the launcher, CPUs, shared memory, networks and MPI libraries, and say
what to do about each that is unusable. Under a launcher, or given hosts, check
every node and the paths between them.

The exit status is 0 if jobs would run, and 1 if they would fail.`,
		Example: "  tutti doctor\n  tutti doctor --hosts cn1,cn2\n  srun -N 16 tutti doctor --format json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if writers[format] == nil {
				return fmt.Errorf("unknown format %q; use table or json", format)
			}
			if listed := job.HostList != nil || job.Hostfile != ""; (listed || job.Ranks+job.Nodes != 0) && !isRank() {
				if listed && job.Ranks+job.PerNode == 0 {
					job.PerNode = 1
				}
				job, err := ofSelf(job, 1)
				if err != nil {
					return err
				}
				return runJob(cmd, job)
			}
			report := doctor.Examine(cmd.Context(), doctor.Config{FindPreload: launch.FindPreload})
			if report == nil {
				return nil
			}
			if err := writers[format](report, cmd.OutOrStdout()); err != nil || !report.Healthy() {
				return &exitError{statusFailed, err}
			}
			return nil
		},
	}
	cmd.Flags().SortFlags = false
	placementFlags(cmd.Flags(), &job)
	cmd.Flags().StringVar(&format, "format", "table", "`FORMAT` of the output: table or json")
	return cmd
}
