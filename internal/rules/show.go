package rules

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"text/tabwriter"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/plan"
)

// Show prints the rules of some collectives in the order in which they are tried, with the defaults.
func (b *Book) Show(w io.Writer, kinds []coll.Kind) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "collective\tlayer\tranks\tbytes\talgorithm\tfrom")
	for _, kind := range kinds {
		for _, l := range Layers {
			for _, r := range slices.Concat(b.Rules, l.Defaults()) {
				if r.Kind == kind && l.Has(r) {
					fmt.Fprintf(table, "%v\t%s\t%s\t%s\t%s\t%s\n", kind, l.Name,
						FormatRange(r.Ranks, strconv.Itoa), FormatRange(r.Bytes, config.ExactSize), r.Algorithm, source(r))
				}
			}
		}
	}
	return table.Flush()
}

// Explain prints what each layer chooses for a call, and by which rule.
func (b *Book) Explain(w io.Writer, call plan.Query, nodes int) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "layer\tcall\tranks\tbytes\truns\twhy")
	for _, stop := range append([]Stop{{MPI, call}}, b.Route(call, nodes)...) {
		r, unfit := stop.Layer.Choose(b, stop.Query)
		fmt.Fprintf(table, "%s\t%v\t%d\t%s\t%s\t%s, for ranks %s and bytes %s\n", stop.Layer.Name, stop.Kind, stop.Ranks,
			config.ExactSize(stop.Bytes), r.Algorithm, source(r), FormatRange(r.Ranks, strconv.Itoa), FormatRange(r.Bytes, config.ExactSize))
		for _, r := range unfit {
			why := "cannot hold so many bytes"
			if stop.Layer == Network {
				why = "does not keep the order of the ranks"
			}
			fmt.Fprintf(table, "\t\t\t\t\t%s comes first, but %s %s\n", source(r), r.Algorithm, why)
		}
	}
	if b.MPI.Find(call).Choice.(Server) {
		fmt.Fprintln(table, "\nInside an MPI the host makes this call. The other layers apply to programs without one.")
	}
	return table.Flush()
}

func source(r coll.Rule) string {
	if r.Predicted {
		return r.Origin + " (predicted)"
	}
	if r.Crowded {
		return r.Origin + " (where ranks outnumber CPUs)"
	}
	return r.Origin
}
