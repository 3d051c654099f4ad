package tune

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/cmd/tutti/internal/compare/results"
	"github.com/tutti/tutti/cmd/tutti/internal/tune/native"
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/config"
)

// A LibraryReport has the races of a library as installed, as tuned, and with Tutti.
type LibraryReport struct {
	library string
	choices []native.Choice
	rows    []libraryRow
	notes   []string
	usage   string // how to load the file, once there is one
}

type libraryRow struct {
	bench.Cell
	algorithm string // that the file chooses, if any
	won       bool   // it is there for its gain, and not only because the file must have one
	bySetup   map[string]bench.Result
}

// over returns a set-up's speed over that of the library as installed.
func (r libraryRow) over(setup string) results.Ratio {
	return results.Speedup(r.bySetup[setup], r.bySetup[installed])
}

func (r libraryRow) time(setup string) string {
	if result, found := r.bySetup[setup]; found {
		return results.Figure(result.Microseconds)
	}
	return "-"
}

func (r *LibraryReport) note(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

func (r *LibraryReport) leaveOut(kind coll.Kind, what string, cause error) {
	r.note("%v: %s is left out, since its job failed: %.120s", kind, what, strings.Join(strings.Fields(cause.Error()), " "))
}

// Write prints the three side by side.
func (r *LibraryReport) Write(w io.Writer) error {
	if len(r.rows) == 0 {
		_, err := fmt.Fprintln(w, strings.Join(append(r.notes, "No algorithms were compared, so no file is written."), "\n"))
		return err
	}
	t := results.Table{
		Header: []string{"collective", "algorithm", "size", "installed (µs)", "tuned", "with Tutti", "tuned is", "with Tutti is"}, Labels: 2, Notes: r.notes,
	}
	var changed, allTuned, allTutti []results.Ratio
	for _, row := range r.rows {
		t.Rows = append(t.Rows, []string{
			row.Op, cmp.Or(row.algorithm, "-"), config.FormatSize(row.Bytes),
			row.time(installed), row.time(tuned), row.time(withTutti), row.over(tuned).String(), row.over(withTutti).String(),
		})
		if row.won {
			changed = append(changed, row.over(tuned))
		}
		if ratio := row.over(tuned); len(ratio) > 0 {
			allTuned = append(allTuned, ratio)
		} else { // the file leaves this collective alone
			allTuned = append(allTuned, row.over(installed))
		}
		if ratio := row.over(withTutti); len(ratio) > 0 {
			allTutti = append(allTutti, ratio)
		}
	}
	overall := func(how string, ratios []results.Ratio) {
		t.Notes = append(t.Notes, fmt.Sprintf("Over all %s, %s is %v as fast %s.", count(len(ratios), "cell"), r.library, results.MeanOf(ratios), how))
	}
	if changed != nil {
		overall("tuned", allTuned)
	}
	if allTutti != nil {
		overall("with Tutti", allTutti)
	}
	gain := results.MeanOf(changed)
	switch low, _ := gain.Interval(); {
	case len(changed) == 0:
		t.Notes = append(t.Notes, "No algorithm beat the library's own choice, so no file is written.")
	case gain.HasInterval() && low > 1:
		t.Notes = append(t.Notes, fmt.Sprintf("The file takes effect: in a second run, its %s ran %v as fast, and no other was shown to be %.0f %% slower.",
			count(len(changed), "cell"), gain, 100*(margin-1)))
	default:
		t.Notes = append(t.Notes, fmt.Sprintf("The second run was too noisy to prove the file: its %s ran %v as fast. Tune again on idle nodes.", count(len(changed), "cell"), gain))
	}
	text := t.Text()
	if r.usage != "" {
		text += "To use it, run this before the launcher:\n" + r.usage
	}
	_, err := io.WriteString(w, text)
	return err
}
