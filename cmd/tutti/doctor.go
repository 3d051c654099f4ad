package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti/cmd/tutti/internal/doctor"
	"github.com/tutti/tutti/cmd/tutti/internal/launch"
)

type doctorCommand struct {
	job             launch.Job
	format, heatMap string
	links           bool
}

// A diagnosis is what either kind of examination has found.
type diagnosis interface {
	Healthy() bool
	WriteTable(io.Writer) error
	WriteJSON(io.Writer) error
}

var doctorFormats = map[string]func(diagnosis, io.Writer) error{"table": diagnosis.WriteTable, "json": diagnosis.WriteJSON}

func newDoctor() *cobra.Command {
	var d doctorCommand
	cmd := &cobra.Command{
		Use:   "doctor [flags]",
		Short: "Say what this machine or job can use, and why not the rest",
		Long: `Check the launcher, CPUs, shared memory, networks and MPI libraries, and say
what to do about each that is unusable. Under a launcher, or given hosts, check
every node and the paths between them. With --links, time those paths and each
node's shared memory instead, and name what is slower than the rest.

The exit status is 0 if jobs would run, and 1 if they would fail or, with
--links, if something is slow.`,
		Example: `  tutti doctor
  tutti doctor --hosts cn1,cn2
  tutti doctor --links --hosts 'cn[1-16]' -o links.svg
  srun -N 16 tutti doctor --format json`,
		Args: cobra.NoArgs,
		RunE: d.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	placementFlags(flags, &d.job)
	flags.BoolVar(&d.links, "links", false, "find the slow host or link")
	flags.StringVarP(&d.heatMap, "output", "o", "", "with --links, draw a heat map in `FILE`: .svg or .png")
	flags.StringVar(&d.format, "format", "table", "`FORMAT` of the output: table or json")
	return cmd
}

func (d *doctorCommand) run(cmd *cobra.Command, _ []string) error {
	switch {
	case doctorFormats[d.format] == nil:
		return fmt.Errorf("unknown format %q; use table or json", d.format)
	case d.heatMap != "" && !d.links:
		return errors.New("the heat map of -o needs --links; add that")
	case d.heatMap != "" && heatMapWriter(d.heatMap) == nil:
		return fmt.Errorf("cannot draw a heat map in %s; end its name in .svg or .png, or use --format json", d.heatMap)
	}
	if d.heatMap != "" && !isRank() {
		if err := checkWritable(d.heatMap); err != nil {
			return err
		}
	}
	listed := d.job.HostList != nil || d.job.Hostfile != ""
	if (d.links || listed || d.job.Ranks+d.job.Nodes != 0) && !isRank() {
		if d.job.Ranks+d.job.PerNode == 0 && (d.links || listed) {
			d.job.PerNode = map[bool]int{false: 1, true: 2}[d.links] // shared memory takes two to time
		}
		job, err := ofSelf(d.job, 1)
		if err != nil {
			return err
		}
		return runJob(cmd, job)
	}
	if d.links {
		return d.timeLinks(cmd)
	}
	if report := doctor.Examine(cmd.Context(), doctor.Config{FindPreload: launch.FindPreload}); report != nil {
		return d.conclude(cmd, report, nil)
	}
	return nil
}

func (d *doctorCommand) conclude(cmd *cobra.Command, report diagnosis, err error) error {
	if err = errors.Join(err, doctorFormats[d.format](report, cmd.OutOrStdout())); err != nil || !report.Healthy() {
		return &exitError{statusFailed, err}
	}
	return nil
}
