package results

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/tutti/tutti/bench"
)

// WriteText writes the report for a terminal. Its layout may change.
func WriteText(w io.Writer, report *bench.Report) error {
	return writeTables(w, report, Table.Text, func(name, value string) string { return Printable(fmt.Sprintf("%-9s %s", name+":", value)) })
}

// WriteMarkdown writes what WriteText does, for a page of documentation.
func WriteMarkdown(w io.Writer, report *bench.Report) error {
	return writeTables(w, report, Table.Markdown, func(name, value string) string { return "- " + escapeMarkdown(name+": "+value) })
}

func writeTables(w io.Writer, report *bench.Report, layOut func(Table) string, fact func(name, value string) string) error {
	var b strings.Builder
	for _, f := range Facts(report) {
		fmt.Fprintln(&b, fact(f[0], f[1]))
	}
	tables := []Table{Details(report)}
	if len(Setups(report)) > 1 {
		tables = []Table{Medians(report), Speedups(report)}
	}
	for _, t := range append(tables, Overlaps(report)) {
		if len(t.Rows) > 0 {
			fmt.Fprint(&b, "\n", layOut(t))
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// WriteJSON writes the file that [Read] reads.
func WriteJSON(w io.Writer, report *bench.Report) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(report)
}

// WriteCSV writes a header and a row for each result. Each row stands alone, so that files can be joined.
// The columns of the overlap are there only if some result has one.
func WriteCSV(w io.Writer, report *bench.Report) error {
	rows := [][]string{strings.Fields(`version op bytes ranks method setup type reduction root in_place warm alloc skew_ns
		algorithm calls microseconds low high min p90 p99 max algorithm_bandwidth bus_bandwidth`)}
	overlaps := slices.ContainsFunc(report.Results, func(r bench.Result) bool { return r.Overlap != nil })
	if overlaps {
		rows[0] = append(rows[0], "computing", "compute", "overall", "percent")
	}
	for _, r := range report.Results {
		values := []any{
			report.Version, r.Op, r.Bytes, r.Ranks, string(r.Method), r.Setup, r.Type, r.Reduction, r.Root, r.InPlace,
			report.Warm, report.Alloc, int64(report.Skew), r.Algorithm, r.Calls,
			r.Microseconds, r.Low, r.High, r.Min, r.P90, r.P99, r.Max, r.AlgorithmBandwidth, r.BusBandwidth,
		}
		if o := r.Overlap; o != nil {
			values = append(values, string(o.Computing), o.Compute, o.Overall, o.Percent)
		}
		row := make([]string, len(rows[0]))
		for i, value := range values {
			row[i] = csvField(value)
		}
		rows = append(rows, row)
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// csvField puts an apostrophe before text that a spreadsheet would run as a formula.
func csvField(value any) string {
	switch v := value.(type) {
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case string:
		if v = Printable(v); strings.IndexAny(strings.TrimSpace(v), "=+-@") == 0 {
			return "'" + v
		}
		return v
	}
	return fmt.Sprint(value)
}
