package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/tutti/tutti/cmd/tutti/internal/compare"
	"github.com/tutti/tutti/cmd/tutti/internal/launch"
	"github.com/tutti/tutti/cmd/tutti/internal/ps"
)

// mostVisits is the number of hosts that are looked at at once.
const mostVisits = 64

type psCommand struct {
	job    launch.Job
	format string
	watch  bool
	emit   bool // the command has started this process to look at one host
}

var psFormats = map[string]func(io.Writer, []ps.Job) error{"table": ps.WriteTable, "json": ps.WriteJSON}

func newPS() *cobra.Command {
	var p psCommand
	cmd := &cobra.Command{
		Use:   "ps [flags]",
		Short: "Show running jobs, and what each rank waits for",
		Long: `Show the jobs on this node, or on some hosts, Go programs and MPI programs
alike: the call that each rank waits in, for whom, and how much of its time it
has spent waiting. A rank is called a straggler only if the waits lead to it.`,
		Example: "  tutti ps --watch\n  tutti ps --hosts 'cn[1-4]'\n  srun --overlap --jobid 1234 --ntasks-per-node 1 tutti ps",
		Args:    cobra.NoArgs,
		RunE:    p.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	hostFlags(flags, &p.job)
	flags.BoolVarP(&p.watch, "watch", "w", false, "show them again every second")
	flags.StringVar(&p.format, "format", "table", "`FORMAT` of the output: table or json")
	flags.BoolVar(&p.emit, "emit", false, "")
	flags.Lookup("emit").Hidden = true
	return cmd
}

func (p *psCommand) run(cmd *cobra.Command, _ []string) (err error) {
	switch {
	case psFormats[p.format] == nil:
		return fmt.Errorf("unknown format %q; use table or json", p.format)
	case p.emit:
		for _, job := range ps.Jobs() {
			err = cmp.Or(err, compare.Emit(cmd.OutOrStdout(), job))
		}
		return failed(err)
	case p.job.HostList != nil || p.job.Hostfile != "":
		p.job.PerNode = 1
		if p.job, err = ofSelf(p.job, 1); err != nil {
			return err
		}
	}
	_, notTerminal := unix.IoctlGetTermios(int(os.Stdout.Fd()), unix.TCGETS)
	for ; ; time.Sleep(time.Second) {
		jobs, unseen := p.look(cmd)
		if len(jobs) == 0 && unseen != nil { // it cannot be said that none is running
			return unseen
		}
		if p.watch && notTerminal == nil && p.format == "table" {
			fmt.Fprint(cmd.OutOrStdout(), "\x1b[H\x1b[2J") // clears the screen
		}
		if err := psFormats[p.format](cmd.OutOrStdout(), ps.Judge(jobs)); err != nil {
			return failed(err)
		}
		if !p.watch || unseen != nil {
			return unseen
		}
	}
}

// look returns what it could see, also if it could not reach some host.
func (p *psCommand) look(cmd *cobra.Command) (jobs []ps.Job, _ error) {
	if p.job.Command == nil {
		return ps.Jobs(), nil
	}
	visits, err := p.job.OnEachHost()
	if err != nil {
		return nil, err
	}
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	var all sync.WaitGroup
	seen, failures, turns := make([][]ps.Job, len(visits)), make([]error, len(visits)), make(chan struct{}, mostVisits)
	for i, job := range visits {
		if turns <- struct{}{}; ctx.Err() != nil {
			break
		}
		all.Go(func() {
			defer func() { <-turns }()
			job.Command, job.Stderr = withFlags(job.Command, "--emit"), cmd.ErrOrStderr()
			job.Stdout = &compare.Feed[ps.Job]{Record: func(part ps.Job) { seen[i] = append(seen[i], part) }, Rest: job.Stderr}
			if status, err := launch.Run(ctx, job); status != 0 {
				failures[i] = cmp.Or(err, fmt.Errorf("could not look at %s", job.HostList[0]))
			}
		})
	}
	if all.Wait(); ctx.Err() != nil { // which is how --watch ends
		return nil, &exitError{status: 128 + int(unix.SIGINT)}
	}
	return slices.Concat(seen...), failed(errors.Join(failures...))
}
