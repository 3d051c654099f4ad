package bench

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Config says what to measure: every combination of its lists that makes sense. The zero value measures allreduce
// and bcast of float32, from 8 bytes to 16 MiB.
type Config struct {
	// Ops names collectives, as in allreduce or reduce_scatterv, or pingpong, stream and exchange, which are messages
	// between two ranks. "all" is every blocking collective over all ranks, and "p2p" is those three.
	// "pairs" is a stream from each rank of the first half to one of the second, all at once.
	//
	// A collective's other forms have MPI's names, as in iallreduce and allreduce_init; "nonblocking" and "persistent"
	// are all of each. "neighbors" is neighbor_allgather and neighbor_alltoall on a ring, in all their forms.
	Ops []string

	// Sizes are in bytes, and whole numbers of elements. Where a buffer has a block for each rank, the size is that
	// of a block.
	Sizes []int

	Types      []string // as in Go, or float16 or bfloat16; float32 by default
	Reductions []string // sum, the default, or prod, min, max, land, lor, lxor, band, bor or bxor
	Roots      []int    // 0 by default

	// Groups divides the ranks into so many, which all make the call at the same time. Rank r is in group r % Groups.
	Groups int

	InPlace bool // input and output share memory, where the operation allows
	Warm    bool // the input is written once, and not before each timing
	Alloc   bool // buffers come from tutti.Alloc, and not from Go's heap

	// Method is Gated by default, or Loop where ranks outnumber CPUs and the time of one call would be mostly the
	// scheduler's.
	Method Method

	// Skew spreads the ranks' arrivals at each call evenly over this long.
	Skew time.Duration

	// Overlap, if set, also times each non-blocking or persistent cell with such computing inside it.
	Overlap Computing

	// Budget is about how long each cell is timed for, 30 ms by default. A cell gets ten calls however long they take.
	Budget time.Duration

	// Progress, if not nil, is given each result as it comes.
	Progress func(Result) `json:"-"`
}

// A Method is a way to time calls.
type Method string

const (
	// Gated times calls one by one, from the last rank's entry to the last rank's return. It needs the clock and the
	// memory of one node, and gives way to Barrier across several.
	Gated Method = "gated"

	// Barrier starts each call from a barrier, and takes the slowest rank's time.
	Barrier Method = "barrier"

	// Loop makes calls back to back, and takes the slowest rank's mean.
	Loop Method = "loop"

	// OSU does as the OSU Micro-Benchmarks do: warm buffers, a barrier after each collective, and the mean over calls
	// and ranks.
	OSU Method = "osu"
)

var (
	methods      = []Method{Gated, Barrier, Loop, OSU}
	defaultOps   = []string{"allreduce", "bcast"}
	defaultSizes = []int{8, 1 << 10, 64 << 10, 1 << 20, 16 << 20}
)

// allPairs names a stream in groups of two.
const allPairs = "pairs"

// modestMemory is the most that a size nobody asked for may take, over all ranks.
const modestMemory = 1 << 30

// Cells returns what [Run] would measure on the given number of ranks, or the error that it would give.
func Cells(cfg Config, ranks int) ([]Cell, error) {
	if err := cfg.check(ranks); err != nil {
		return nil, err
	}
	names := expandSets(orDefault(cfg.Ops, defaultOps...))
	ops, opErr := chooseOperations(names)
	types, typeErr := choose("type", elements, orDefault(cfg.Types, "float32"))
	folds, foldErr := choose("reduction", reductions, orDefault(cfg.Reductions, "sum"))
	if err := cmp.Or(opErr, typeErr, foldErr); err != nil {
		return nil, err
	}
	if cfg.Overlap != "" && !slices.ContainsFunc(ops, func(op *operation) bool { return op.form != blocking }) {
		return nil, errors.New("a blocking call cannot overlap computing; time one such as iallreduce or allreduce_init")
	}
	var cells []Cell
	for i, op := range ops {
		variants := []Cell{{Op: op.name, Ranks: ranks, InPlace: cfg.InPlace && op.worksInPlace()}}
		groups := cfg.Groups
		if plain(names[i]) == allPairs {
			if groups = ranks / 2; ranks%2 != 0 {
				return nil, fmt.Errorf("pairs takes an even number of ranks, and not %d; start one more", ranks)
			}
		}
		if groups > 1 {
			variants[0].Op += fmt.Sprint("/", groups)
		}
		if !op.isBarrier() {
			variants = vary(variants, types, func(c *Cell, e *elementType) { c.Type = e.name })
		}
		if op.reduces {
			variants = vary(variants, folds, func(c *Cell, r *reduction) { c.Reduction = r.name })
		}
		if op.rooted {
			variants = vary(variants, orDefault(cfg.Roots, 0), func(c *Cell, root int) { c.Root = root })
		}
		for _, variant := range variants {
			sized := vary([]Cell{variant}, cfg.sizesFor(variant), func(c *Cell, bytes int) { c.Bytes = bytes })
			for _, cell := range sized {
				if err := cell.check(); err != nil {
					return nil, err
				}
				if !slices.Contains(cells, cell) {
					cells = append(cells, cell)
				}
			}
		}
	}
	return cells, nil
}

func (cfg Config) check(ranks int) error {
	switch {
	case cfg.Method != "" && !slices.Contains(methods, cfg.Method):
		return fmt.Errorf("unknown method %q; choose from gated, barrier, loop and osu", cfg.Method)
	case cfg.Overlap != "" && !slices.Contains(computings, cfg.Overlap):
		return fmt.Errorf("unknown computing %q to overlap; choose from busy, poll and sleep", cfg.Overlap)
	case cfg.Groups < 0:
		return errors.New("the number of groups cannot be negative")
	case cfg.Skew < 0 || cfg.Budget < 0:
		return errors.New("neither the skew nor the budget can be negative")
	case cfg.Skew > 0 && (cfg.Method == Loop || cfg.Method == OSU):
		return fmt.Errorf("the method %s has no common start to skew arrivals from; use gated or barrier", cfg.Method)
	}
	for _, root := range cfg.Roots {
		if root < 0 || root >= ranks {
			return fmt.Errorf("the root %d is none of the %d ranks; use 0 to %d", root, ranks, ranks-1)
		}
	}
	return nil
}

func (cfg Config) warm() bool { return cfg.Warm || cfg.Method == OSU }

func (cfg Config) sizesFor(cell Cell) []int {
	switch {
	case cell.operation().isBarrier():
		return []int{0}
	case len(cfg.Sizes) > 0:
		return cfg.Sizes
	}
	var sizes []int
	for _, bytes := range defaultSizes {
		if cell.Bytes = max(bytes, named(elements, cell.Type).size); cell.memory() <= modestMemory {
			sizes = append(sizes, cell.Bytes)
		}
	}
	return sizes
}

// vary returns each cell with each of the values.
func vary[T any](cells []Cell, values []T, set func(*Cell, T)) (varied []Cell) {
	for _, cell := range cells {
		for _, value := range values {
			set(&cell, value)
			varied = append(varied, cell)
		}
	}
	return varied
}

func orDefault[T any](given []T, usual ...T) []T {
	if len(given) == 0 {
		return usual
	}
	return given
}

func expandSets(names []string) (expanded []string) {
	for _, name := range names {
		before := len(expanded)
		for _, op := range operations {
			if op.set() == plain(name) {
				expanded = append(expanded, op.name)
			}
		}
		if len(expanded) == before {
			expanded = append(expanded, name)
		}
	}
	return expanded
}

func plain(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "-", "_")
}

func namesIn[T any](table []T) (names []string) {
	for _, row := range table {
		names = append(names, fmt.Sprint(row))
	}
	return names
}

// choose returns the rows of a table that have the given names.
func choose[T fmt.Stringer](what string, table []T, names []string) (chosen []T, err error) {
	known := namesIn(table)
	for _, name := range names {
		i := slices.Index(known, plain(name))
		if i < 0 {
			return nil, fmt.Errorf("unknown %s %q; choose from %s", what, name, strings.Join(known, ", "))
		}
		chosen = append(chosen, table[i])
	}
	return chosen, nil
}

// chooseOperations is choose, with an error that does not spell out every form.
func chooseOperations(names []string) ([]*operation, error) {
	names = slices.Clone(names)
	for i, name := range names {
		if plain(name) == allPairs {
			names[i] = "stream"
		} else if named(operations, plain(name)) == nil {
			calls := slices.DeleteFunc(slices.Clone(operations), func(op *operation) bool { return op.form != blocking })
			_, err := choose("operation", calls, []string{name})
			return nil, fmt.Errorf("%w, or a form such as iallreduce or allreduce_init", err)
		}
	}
	return choose("operation", operations, names)
}

// named returns a row of a table, or nil.
func named[T fmt.Stringer](table []T, name string) (none T) {
	if i := slices.IndexFunc(table, func(row T) bool { return row.String() == name }); i >= 0 {
		return table[i]
	}
	return none
}

// Everything returns a config that lists all operations, types and reductions.
func Everything() Config {
	return Config{Ops: namesIn(operations), Types: namesIn(elements), Reductions: namesIn(reductions)}
}
