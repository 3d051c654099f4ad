package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/cmd/tutti/internal/launch"
	"github.com/tutti/tutti/internal/config"
)

type benchCommand struct {
	cfg       bench.Config
	job       launch.Job
	output    benchOutput
	sizes     []string
	sweep     []int
	algorithm string
	rounds    int
	mpi       []string
	setups    string
	emit      bool // this is a rank of a job that the command started, and reports to it
}

func newBench() *cobra.Command {
	var b benchCommand
	cmd := &cobra.Command{
		Use:   "bench [flags] [OP...]",
		Short: "Time and check collectives, alone or against MPI libraries",
		Long: `Time collectives and messages, and check their results. It starts its own
ranks, unless a launcher started it as one.

OP is barrier, bcast, reduce, allreduce, reduce_scatter, scan, exscan, gather,
scatter, allgather or alltoall; a form with counts, such as gatherv; all of
those; or pingpong, stream, exchange, or p2p for the three. pairs is a stream
from each rank of the first half to one of the second, all at once.
A collective also has the forms iallreduce and allreduce_init, or nonblocking and
persistent for all of each. neighbors is neighbor_allgather and neighbor_alltoall
on a ring, in all their forms.
The default is allreduce and bcast.`,
		Example: `  tutti bench
  tutti bench -n 4 --sizes 8,1K,1M --format csv all
  tutti bench --overlap poll iallreduce ineighbor_alltoall
  tutti bench --mpi all --sizes 8..16M -o race.json -o race.html`,
		Args: cobra.ArbitraryArgs,
		RunE: b.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	placementFlags(flags, &b.job)
	flags.IntSliceVar(&b.sweep, "sweep", nil, "measure on each of these `NUMBERS` of ranks")
	flags.StringSliceVar(&b.sizes, "sizes", nil, "`SIZES` in bytes; 8..1M doubles, and 8..1Mx4 quadruples (default 8,1K,64K,1M,16M)")
	flags.StringSliceVar(&b.cfg.Types, "types", nil, "`TYPES` of element, such as int32,float64,bfloat16 (default float32)")
	flags.StringSliceVar(&b.cfg.Reductions, "reductions", nil, "`NAMES` of operations, such as sum,max,bxor (default sum)")
	flags.IntSliceVar(&b.cfg.Roots, "roots", nil, "`RANKS` to be the root (default 0)")
	flags.IntVar(&b.cfg.Groups, "groups", 0, "divide the ranks into `K` groups, which make each call at the same time")
	flags.BoolVar(&b.cfg.InPlace, "in-place", false, "let input and output share memory")
	flags.BoolVar(&b.cfg.Warm, "warm", false, "write the input once, and not before each call")
	flags.BoolVar(&b.cfg.Alloc, "alloc", false, "take buffers from tutti.Alloc")
	flags.DurationVar(&b.cfg.Skew, "skew", 0, "spread the ranks' arrivals over `TIME`, such as 50us")
	flags.StringVar((*string)(&b.cfg.Overlap), "overlap", "", "also time requests around `COMPUTING`: busy, poll or sleep")
	flags.StringVar(&b.algorithm, "algorithm", "", "force an `ALGORITHM`, as TUTTI_ALGORITHM does")
	flags.StringVar((*string)(&b.cfg.Method), "method", "", "`METHOD`: gated, barrier, loop or osu (default gated, or loop when ranks outnumber CPUs)")
	flags.DurationVar(&b.cfg.Budget, "budget", config.BenchBudget, "time each cell for about `TIME`")
	flags.IntVar(&b.rounds, "rounds", 0, "repeat everything in `N` fresh jobs (default 1, or 7 in a race)")
	flags.StringArrayVar(&b.mpi, "mpi", nil, "race a `SETUP`: all, or '[NAME:] [VAR=value...] MPIEXEC [FLAG...]'; may be repeated")
	flags.StringVar(&b.setups, "setups", "", "race the set-up on each line of `FILE`")
	b.output.declare(flags)
	flags.BoolVar(&b.emit, "emit", false, "")
	flags.Lookup("emit").Hidden = true
	cmd.AddCommand(newBenchShow(), newBenchCompare())
	return cmd
}

func (b *benchCommand) run(cmd *cobra.Command, ops []string) error {
	if err := b.parse(ops); err != nil {
		return err
	}
	if !isRank() {
		return b.runJobs(cmd)
	}
	if err := b.asRank(cmd); err != nil {
		return &exitError{statusFailed, err}
	}
	return nil
}

func (b *benchCommand) parse(ops []string) error {
	for _, list := range ops {
		b.cfg.Ops = append(b.cfg.Ops, strings.Split(list, ",")...)
	}
	for _, text := range b.sizes {
		sizes, err := parseSizes(text)
		if err != nil {
			return fmt.Errorf("--sizes: %w", err)
		}
		b.cfg.Sizes = append(b.cfg.Sizes, sizes...)
	}
	for _, ranks := range b.sweep {
		if ranks < 1 {
			return fmt.Errorf("--sweep: a job cannot have %d ranks; give numbers from 1", ranks)
		}
	}
	if b.rounds < 0 {
		return errors.New("--rounds cannot be negative")
	}
	b.cfg.Method = bench.Method(strings.ToLower(string(b.cfg.Method)))
	b.cfg.Overlap = bench.Computing(strings.ToLower(string(b.cfg.Overlap)))
	if b.algorithm == "" {
		return nil
	}
	return os.Setenv("TUTTI_ALGORITHM", b.algorithm)
}

// parseSizes reads one size, or a range FIRST..LAST, which may end in xFACTOR.
func parseSizes(text string) (sizes []int, err error) {
	from, rest, isRange := strings.Cut(strings.ToLower(text), "..")
	if !isRange {
		size, err := config.ParseSize(text)
		if err != nil {
			return nil, fmt.Errorf("%w, or a range, as in 8..1M", err)
		}
		return []int{size}, nil
	}
	to, step, stepped := strings.Cut(rest, "x")
	if !stepped {
		step = "2"
	}
	first, firstErr := config.ParseSize(from)
	last, lastErr := config.ParseSize(to)
	factor, factorErr := config.ParseSize(step)
	if errors.Join(firstErr, lastErr, factorErr) != nil || first < 1 || last < first || factor < 2 {
		return nil, fmt.Errorf("%q is not a range; write one that rises from above 0, as in 8..1M or 8..1Mx4", text)
	}
	for size := first; ; size *= factor {
		if sizes = append(sizes, size); size > last/factor {
			return sizes, nil
		}
	}
}
