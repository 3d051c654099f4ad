package results

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/tutti/tutti/bench"
)

// A row of CSV stands alone, so that files can be joined.
type row struct {
	bench.Result
	overlap bench.Overlap
	shared
}

// shared is what all rows of a report have in common.
type shared struct {
	version     int
	warm, alloc bool
	skew        int
}

// An optional figure is left blank if it was not measured.
type optional *float64

// A column has a pointer into a row.
type column struct {
	name  string
	value any
}

const overlapColumns = 4 // the last ones

func (r *row) columns() []column {
	return []column{
		{"version", &r.version}, {"op", &r.Op}, {"bytes", &r.Bytes}, {"ranks", &r.Ranks}, {"method", (*string)(&r.Method)},
		{"setup", &r.Setup}, {"type", &r.Type}, {"reduction", &r.Reduction}, {"root", &r.Root}, {"in_place", &r.InPlace},
		{"warm", &r.warm}, {"alloc", &r.alloc}, {"skew_ns", &r.skew}, {"algorithm", &r.Algorithm}, {"calls", &r.Calls},
		{"microseconds", &r.Microseconds}, {"low", optional(&r.Low)}, {"high", optional(&r.High)},
		{"min", optional(&r.Min)}, {"p90", optional(&r.P90)}, {"p99", optional(&r.P99)}, {"max", optional(&r.Max)},
		{"algorithm_bandwidth", &r.AlgorithmBandwidth}, {"bus_bandwidth", &r.BusBandwidth},
		{"nodes", &r.Nodes}, {"transport", &r.Transport}, {"samples", &r.Samples}, {"rounds", &r.Rounds},
		{"computing", (*string)(&r.overlap.Computing)}, {"compute", &r.overlap.Compute}, {"overall", &r.overlap.Overall}, {"percent", &r.overlap.Percent},
	}
}

// WriteCSV writes a header and a row for each result. The columns of the overlap are there only if some result has one.
func WriteCSV(w io.Writer, report *bench.Report) error {
	var header []string
	for _, c := range new(row).columns() {
		header = append(header, c.name)
	}
	plain := len(header) - overlapColumns
	if !slices.ContainsFunc(report.Results, func(r bench.Result) bool { return r.Overlap != nil }) {
		header = header[:plain]
	}
	records := [][]string{header}
	for _, result := range report.Results {
		r, filled := row{Result: result, shared: shared{report.Version, report.Warm, report.Alloc, int(report.Skew)}}, plain
		if result.Overlap != nil {
			r.overlap, filled = *result.Overlap, len(header)
		}
		record := make([]string, len(header))
		for i, c := range r.columns()[:filled] {
			record[i] = csvField(c.value)
		}
		records = append(records, record)
	}
	return csv.NewWriter(w).WriteAll(records)
}

// formulaSigns start text that a spreadsheet would run. An apostrophe goes before it.
const formulaSigns = "=+-@"

func csvField(value any) string {
	switch v := value.(type) {
	case *string:
		text := Printable(*v)
		if strings.IndexAny(strings.TrimSpace(text), formulaSigns) == 0 {
			return "'" + text
		}
		return text
	case *int:
		return strconv.Itoa(*v)
	case *bool:
		return strconv.FormatBool(*v)
	case *float64:
		return strconv.FormatFloat(*v, 'f', -1, 64)
	case optional:
		if *v == 0 {
			return ""
		}
		return csvField((*float64)(v))
	}
	// A list keeps its brackets, without which a spreadsheet might take it for a date or for one number.
	return strings.TrimSuffix(strings.TrimPrefix(fmt.Sprint(value), "&"), "[]")
}
