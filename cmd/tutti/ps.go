package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/tutti/tutti/cmd/tutti/internal/ps"
)

func newPS() *cobra.Command {
	var (
		format string
		watch  bool
	)
	writers := map[string]func(io.Writer, []ps.Job) error{"table": ps.WriteTable, "json": ps.WriteJSON}
	cmd := &cobra.Command{
		Use:   "ps [flags]",
		Short: "Show this node's jobs, and what each rank waits for",
		Long: `Show the jobs on this node, Go programs and MPI programs alike: the call that
each rank waits in, for whom, and how much of its time it has spent waiting.
The rank that waits least is the one that holds the others up.`,
		Example: "  tutti ps --watch\n  srun --overlap --jobid 1234 --ntasks-per-node 1 tutti ps",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if writers[format] == nil {
				return fmt.Errorf("unknown format %q; use table or json", format)
			}
			_, notTerminal := unix.IoctlGetTermios(int(os.Stdout.Fd()), unix.TCGETS)
			for ; ; time.Sleep(time.Second) {
				jobs := ps.Jobs()
				if watch && notTerminal == nil && format == "table" {
					fmt.Fprint(cmd.OutOrStdout(), "\x1b[H\x1b[2J") // clears the screen
				}
				if err := writers[format](cmd.OutOrStdout(), jobs); err != nil {
					return &exitError{statusFailed, err}
				}
				if !watch {
					return nil
				}
			}
		},
	}
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "show them again every second")
	cmd.Flags().StringVar(&format, "format", "table", "`FORMAT` of the output: table or json")
	return cmd
}
