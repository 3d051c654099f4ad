package tune

import (
	"fmt"
	"io"
	"math"
	"text/tabwriter"

	"github.com/tutti/tutti/internal/config"
)

// A Report is what a search found.
type Report struct {
	path      string
	job       layout
	decisions []decision
	unvisited int // points for which the budget did not last
	notes     []string
}

func (r *Report) changes() (n int) {
	for _, d := range r.decisions {
		if d.winner != "" {
			n++
		}
	}
	return n
}

// Write prints the measured changes, with the times of their second measurement, and a summary.
func (r *Report) Write(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	measured, changed, gain := 0, 0, 0.0
	for _, d := range inOrder(r.decisions) {
		if d.predicted {
			continue
		}
		if measured++; d.winner == "" {
			continue
		}
		if changed++; changed == 1 {
			fmt.Fprintln(table, "collective\tlayer\tranks\tbytes\tbefore\tµs\tafter\tµs\tspeed-up")
		}
		gain += math.Log(d.before / d.after)
		fmt.Fprintf(table, "%v\t%s\t%d\t%s\t%s\t%.2f\t%s\t%.2f\t%.2f\n",
			d.Kind, d.Layer.Name, d.Ranks, config.ExactSize(d.Bytes), d.incumbent, d.before, d.winner, d.after, d.before/d.after)
	}
	switch {
	case measured == 0:
		fmt.Fprintf(table, "On %v, no point was decided.\n", r.job)
	case changed == 0:
		fmt.Fprintf(table, "On %v, nothing beat the rules as they were before, at the %s measured.\n", r.job, count(measured, "point"))
	default:
		fmt.Fprintf(table, "\nOn %v, %d of %s changed, for a mean speed-up of %.2f over all.\n",
			r.job, changed, count(measured, "point"), math.Exp(gain/float64(measured)))
	}
	if r.unvisited > 0 {
		fmt.Fprintf(table, "The budget ended before %s; raise --budget, or name fewer collectives.\n", count(r.unvisited, "more point"))
	}
	for _, note := range r.notes {
		fmt.Fprintln(table, note)
	}
	fmt.Fprintf(table, "To use the rules, set TUTTI_RULES=%s\n", r.path)
	return table.Flush()
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprint(n, " ", noun, "s")
}
