package results

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/internal/config"
)

// Title names a cell's call, without its size and ranks, and leaves out what is as by default.
func Title(c bench.Cell) string {
	words := []string{c.Op}
	if c.Type != "" && c.Type != "float32" {
		words = append(words, c.Type)
	}
	if c.Reduction != "" && c.Reduction != "sum" {
		words = append(words, c.Reduction)
	}
	if c.Root != 0 {
		words = append(words, fmt.Sprint("root ", c.Root))
	}
	if c.InPlace {
		words = append(words, "in place")
	}
	return strings.Join(words, " ")
}

// labelled starts a table with the columns that tell the results apart, and returns the function that fills them.
func labelled(results []bench.Result, withSetup bool) (Table, func(bench.Result) []string) {
	withSetup = withSetup && len(GroupBy(results, func(r bench.Result) string { return r.Setup })) > 1
	row := func(op, setup, ranks, size string) []string {
		if withSetup {
			return []string{op, setup, ranks, size}
		}
		return []string{op, ranks, size}
	}
	header := row("operation", "set-up", "ranks", "size")
	return Table{Header: header, Labels: len(header) - 2}, func(r bench.Result) []string {
		return row(Title(r.Cell), r.Setup, strconv.Itoa(r.Ranks), config.FormatSize(r.Bytes))
	}
}

// Details has a row for each result. What was not measured is a dash.
func Details(report *bench.Report) Table {
	t, label := labelled(report.Results, true)
	t.Header = append(t.Header, "median (µs)", "95 % interval", "p90", "p99", "alg GB/s", "bus GB/s")
	streams := slices.ContainsFunc(report.Results, isStream)
	if streams {
		t.Header = append(t.Header, "messages/µs")
	}
	t.Header = append(t.Header, "calls", "algorithm")
	given := func(is bool, text string) string { return map[bool]string{true: text, false: "-"}[is] }
	for _, r := range report.Results {
		row := append(label(r), Figure(r.Microseconds), given(hasInterval(r), Figure(r.Low)+"–"+Figure(r.High)),
			given(timings(r) >= 10, Figure(r.P90)), given(timings(r) >= 100, Figure(r.P99)), Figure(r.AlgorithmBandwidth), Figure(r.BusBandwidth))
		if _, pairs := r.Call(); streams {
			row = append(row, given(isStream(r), Figure(float64(pairs)/r.Microseconds)))
		}
		t.Rows = append(t.Rows, append(row, given(r.Calls > 0, strconv.Itoa(r.Calls)), r.Algorithm))
	}
	return t
}

func isStream(r bench.Result) bool {
	op, _ := r.Call()
	return op == "stream" && r.Microseconds > 0
}

// timings returns how many times a result's percentiles were taken from.
func timings(r bench.Result) int {
	switch {
	case r.P90 == 0 || r.Min == r.Max || r.Method == imb:
		return 0
	case r.Method == bench.Loop || r.Method == bench.OSU:
		return min(r.Calls, 10)
	}
	return r.Calls
}

// Overlaps has a row for each result that has one.
func Overlaps(report *bench.Report) Table {
	t, label := labelled(report.Results, true)
	t.Header = append(t.Header, "computing", "request (µs)", "compute (µs)", "overall (µs)", "overlap")
	t.Notes = []string{"The overlap is the part of the request's time that hides behind the computing."}
	for _, r := range report.Results {
		if o := r.Overlap; o != nil {
			t.Rows = append(t.Rows, append(label(r),
				string(o.Computing), Figure(r.Microseconds), Figure(o.Compute), Figure(o.Overall), fmt.Sprintf("%.0f %%", o.Percent)))
		}
	}
	return t
}

// MostColumns is the number of set-ups that [Medians] is fit for.
const MostColumns = 32

// Medians has a row for each cell, and a column for each set-up.
func Medians(report *bench.Report) Table {
	t, label := labelled(report.Results, false)
	setups := Setups(report)
	t.Header, t.Notes = append(t.Header, setups...), []string{"Median times in µs."}
	for _, cell := range ByCell(report.Results) {
		row := slices.Repeat([]string{"-"}, len(setups))
		for _, r := range cell {
			row[slices.Index(setups, r.Setup)] = Figure(r.Microseconds)
		}
		t.Rows = append(t.Rows, append(label(cell[0]), row...))
	}
	return t
}

// ByCell collects the results of each cell.
func ByCell(results []bench.Result) [][]bench.Result {
	return GroupBy(results, func(r bench.Result) bench.Cell { return r.Cell })
}

// Figure gives three significant digits, or all those before the point.
func Figure(x float64) string {
	decimals := 3
	for limit := 1.0; x >= limit && decimals > 0; limit *= 10 {
		decimals--
	}
	return strconv.FormatFloat(x, 'f', decimals, 64)
}
