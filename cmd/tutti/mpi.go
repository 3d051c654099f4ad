package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti/cmd/tutti/internal/launch"
)

func newMPI() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mpi PROG [ARGS...]",
		Short: "Run an unchanged MPI program with Tutti underneath",
		Long: `Run one rank of an MPI program, with Tutti serving its collectives.
It goes between the MPI's own launcher and the program.

TUTTI_STATS=1 shows what was served, and TUTTI_SERVE limits it.`,
		Example: "  mpirun -n 4 tutti mpi ./app --steps 100\n  srun tutti mpi python3 train.py",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("the program is missing; name it, as in: mpirun -n 4 tutti mpi ./app")
			}
			status, err := launch.Preloaded(args, os.Environ())
			return &exitError{status, err}
		},
	}
	cmd.Flags().SetInterspersed(false)
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fmt.Errorf("%w; tutti mpi starts no ranks, so give flags to mpirun, as in: mpirun -n 4 tutti mpi ./app", err)
	})
	return cmd
}
