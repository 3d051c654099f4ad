// Package native writes the files by which each MPI library chooses among its own algorithms.
package native

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti/tutti/cmd/tutti/internal/compare"
	"github.com/tutti/tutti/cmd/tutti/internal/compare/mpilib"
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
)

// A Choice gives an algorithm the calls of some sizes, which are as in package bench.
type Choice struct {
	Kind      coll.Kind
	Sizes     coll.Range
	Algorithm string
}

// A Tuning is all that makes a library follow some choices.
type Tuning struct {
	Files map[string]string // the text for each path
	Env   []string          // what loads them
	Usage string            // for people
}

// A Dialect is the way in which one library is tuned, for communicators of one size.
type Dialect interface {
	// Algorithms returns those that are worth a try. A library may yet refuse some.
	Algorithms(coll.Kind) []string

	// LeavesGaps reports whether the library runs as installed at the sizes that a collective's choices leave out.
	LeavesGaps() bool

	// Tuning takes an absolute path, and each collective's choices in the order of their sizes.
	Tuning(path string, choices []Choice) Tuning
}

// Of returns a set-up's dialect, or an error if that cannot write a file of the given name.
func Of(ctx context.Context, setup compare.Setup, ranks int, path string) (d Dialect, err error) {
	library, extensions := setup.Library, []string{".conf", ".rules", ".txt"}
	switch library.Family {
	case mpilib.MPICH:
		d, err = newMPICH(ctx, setup, ranks)
		extensions = []string{".json"}
	case mpilib.IntelMPI:
		d, err = newIntel(ctx, library)
		extensions = []string{".sh", ".env"}
	default:
		if d = (openMPI{ranks}); major(library) >= 6 {
			extensions = append(extensions, ".json")
		}
	}
	if !slices.Contains(extensions, strings.ToLower(filepath.Ext(path))) {
		return nil, fmt.Errorf("the name %s does not fit the file that %s %s loads; end it in %s",
			path, library.Family, library.Version, strings.Join(extensions, " or "))
	}
	return d, err
}

func major(library mpilib.Library) (n int) {
	_, _ = fmt.Sscanf(library.Version, "%d", &n) // 0 if it is no number
	return n
}

// byKind collects each collective's choices.
func byKind(choices []Choice) (groups [][]Choice) {
	for _, c := range choices {
		i := slices.IndexFunc(groups, func(group []Choice) bool { return group[0].Kind == c.Kind })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], c)
	}
	return groups
}

// withGaps returns one collective's choices with others between them, which have no algorithm, so that all sizes have one.
func withGaps(choices []Choice) (all []Choice) {
	next := 0
	for _, c := range choices {
		if c.Sizes.From > next {
			all = append(all, Choice{c.Kind, coll.Range{From: next, To: c.Sizes.From - 1}, ""})
		}
		if all, next = append(all, c), c.Sizes.To+1; c.Sizes.To == plan.Unlimited {
			return all
		}
	}
	return append(all, Choice{choices[0].Kind, coll.Range{From: next, To: plan.Unlimited}, ""})
}

// scaled returns the sizes in bytes of so many blocks.
func scaled(sizes coll.Range, blocks int) coll.Range {
	if sizes.From *= blocks; sizes.To != plan.Unlimited {
		sizes.To = (sizes.To+1)*blocks - 1
	}
	return sizes
}

// mpiName is that of the call which package bench times for a kind.
func mpiName(kind coll.Kind) string {
	if kind == coll.ReduceScatter {
		return "reduce_scatter_block"
	}
	return kind.String()
}

func exporting(env []string) string {
	var lines []string
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		lines = append(lines, "export "+name+"="+quoted(value))
	}
	return strings.Join(lines, "\n") + "\n"
}

func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
