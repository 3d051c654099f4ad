package results

import (
	"fmt"
	"io"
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
	times := Details
	if n := len(Setups(report)); n > 1 && n <= MostColumns {
		times = Medians
	}
	for _, t := range []Table{times(report), Speedups(report), Overlaps(report)} {
		if len(t.Rows) > 0 {
			fmt.Fprint(&b, "\n", layOut(t))
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}
