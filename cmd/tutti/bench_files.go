package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/cmd/tutti/internal/compare/results"
)

const osuRanksUsage = "the `N` ranks that ran OSU's programs, which do not print it"

func newBenchShow() *cobra.Command {
	var (
		output      benchOutput
		ranks       int
		setups, ops []string
	)
	cmd := &cobra.Command{
		Use:     "show [flags] FILE...",
		Short:   "Print or draw saved results, or the output of OSU's or IMB's programs",
		Example: "  tutti bench show race.json --setup 'tutti,ompi*' --op allreduce -o race.html\n  tutti bench show -n 4 tutti.json osu.txt -o both.svg",
		RunE: func(cmd *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return errors.New("the file is missing; name it, as in: tutti bench show race.json")
			}
			if err := output.check(); err != nil {
				return err
			}
			report, err := results.Join(paths, ranks)
			if err != nil {
				return err
			}
			if err := cmp.Or(results.PickSetups(report, setups...), results.PickOps(report, ops...)); err != nil {
				return err
			}
			if err := output.write(cmd.OutOrStdout(), report); err != nil {
				return &exitError{statusFailed, err}
			}
			return nil
		},
	}
	output.declare(cmd.Flags())
	cmd.Flags().IntVarP(&ranks, "ranks", "n", 0, osuRanksUsage)
	cmd.Flags().StringSliceVar(&setups, "setup", nil, "show only the set-ups with these `NAMES`, in which * matches anything")
	cmd.Flags().StringSliceVar(&ops, "op", nil, "show only the operations with these `NAMES`, likewise")
	return cmd
}

type compareCommand struct {
	ranks            int
	percent, alpha   float64
	oldOnly, newOnly string
}

func newBenchCompare() *cobra.Command {
	var c compareCommand
	cmd := &cobra.Command{
		Use:   "compare [flags] OLD NEW",
		Short: "Say which cells changed between two files of results",
		Long: `Say which cells changed between two files of results, by Mann and Whitney's
U test. The exit status is 1 if any is slower, 2 if the files cannot be
compared, and otherwise 0.`,
		Example: "  tutti bench compare --threshold 10 main.json branch.json",
		RunE:    c.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Float64Var(&c.percent, "threshold", 5, "ignore changes of up to `PERCENT`")
	flags.Float64Var(&c.alpha, "alpha", 0.01, "ignore changes whose p is above `LEVEL`")
	flags.StringVar(&c.oldOnly, "old-setup", "", "take only the set-up `NAME` from OLD")
	flags.StringVar(&c.newOnly, "new-setup", "", "take only the set-up `NAME` from NEW")
	flags.IntVarP(&c.ranks, "ranks", "n", 0, osuRanksUsage)
	return cmd
}

func (c *compareCommand) run(cmd *cobra.Command, paths []string) error {
	switch sound := c.percent >= 0 && c.alpha > 0 && c.alpha <= 1; {
	case len(paths) != 2:
		return errors.New("name two files, as in: tutti bench compare old.json new.json")
	case !sound:
		return errors.New("--threshold must be 0 or more, and --alpha above 0 and at most 1")
	}
	before, beforeErr := c.read(paths[0], c.oldOnly)
	after, afterErr := c.read(paths[1], c.newOnly)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return err
	}
	comparison, err := results.Compare(before, after, results.Criteria{Threshold: c.percent / 100, Alpha: c.alpha})
	if err != nil {
		return err
	}
	if _, err := fmt.Fprint(cmd.OutOrStdout(), comparison.Table().Text()); err != nil {
		return err
	}
	if comparison.Count(results.Slower) > 0 {
		return &exitError{status: statusFailed}
	}
	return nil
}

func (c *compareCommand) read(path, only string) (*bench.Report, error) {
	report, err := results.Read(path, c.ranks)
	if err != nil || only == "" {
		return report, err
	}
	if err := results.PickSetups(report, only); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return report, nil
}
