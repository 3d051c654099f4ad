package results

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat"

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

// Details has a row for each result.
func Details(report *bench.Report) Table {
	t, label := labelled(report.Results, true)
	t.Header = append(t.Header, "median (µs)", "95 % interval", "p90", "p99", "alg GB/s", "bus GB/s", "calls", "algorithm")
	for _, r := range report.Results {
		t.Rows = append(t.Rows, append(label(r), figure(r.Microseconds), figure(r.Low)+"–"+figure(r.High), figure(r.P90),
			figure(r.P99), figure(r.AlgorithmBandwidth), figure(r.BusBandwidth), strconv.Itoa(r.Calls), r.Algorithm))
	}
	return t
}

// Overlaps has a row for each result that has one.
func Overlaps(report *bench.Report) Table {
	t, label := labelled(report.Results, true)
	t.Header = append(t.Header, "computing", "request (µs)", "compute (µs)", "overall (µs)", "overlap")
	t.Notes = []string{"The overlap is the part of the request's time that hides behind the computing."}
	for _, r := range report.Results {
		if o := r.Overlap; o != nil {
			t.Rows = append(t.Rows, append(label(r),
				string(o.Computing), figure(r.Microseconds), figure(o.Compute), figure(o.Overall), fmt.Sprintf("%.0f %%", o.Percent)))
		}
	}
	return t
}

// IsTutti reports whether a set-up is Tutti, by itself or underneath an MPI library.
func IsTutti(setup string) bool {
	name, _, _ := strings.Cut(setup, " (") // Join's addition
	return name == "tutti" || strings.HasSuffix(name, "+tutti")
}

// BestRival returns a cell's least time without Tutti, or infinity.
func BestRival(results []bench.Result, cell bench.Cell) float64 {
	best := math.Inf(1)
	for _, r := range results {
		if r.Cell == cell && !IsTutti(r.Setup) {
			best = min(best, r.Microseconds)
		}
	}
	return best
}

// Medians has a row for each cell, and a column for each set-up.
func Medians(report *bench.Report) Table {
	t, label := labelled(report.Results, false)
	setups := Setups(report)
	t.Header, t.Notes = append(t.Header, setups...), []string{"Median times in µs."}
	for _, cell := range byCell(report) {
		row := slices.Repeat([]string{"-"}, len(setups))
		for _, r := range cell {
			row[slices.Index(setups, r.Setup)] = figure(r.Microseconds)
		}
		t.Rows = append(t.Rows, append(label(cell[0]), row...))
	}
	return t
}

// Speedups says how each set-up with Tutti did against the best without it. It has no rows if there is no such pair.
// A sweep has rows for each number of ranks.
func Speedups(report *bench.Report) Table {
	sweep := GroupBy(report.Results, func(r bench.Result) int { return r.Ranks })
	if len(sweep) < 2 {
		return speedups(report)
	}
	var t Table
	for _, results := range sweep {
		part := speedups(&bench.Report{Results: results})
		t.Header, t.Labels, t.Notes = slices.Insert(part.Header, 1, "ranks"), part.Labels, part.Notes
		for _, row := range part.Rows {
			t.Rows = append(t.Rows, slices.Insert(row, 1, strconv.Itoa(results[0].Ranks)))
		}
	}
	return t
}

func speedups(report *bench.Report) Table {
	best, own := map[string][]float64{}, map[string][]float64{}
	for _, cell := range byCell(report) {
		fastest, times := BestRival(cell, cell[0].Cell), map[string]float64{}
		for _, r := range cell {
			times[r.Setup] = r.Microseconds
		}
		for setup, time := range times {
			if IsTutti(setup) && usable(fastest/time) {
				best[setup] = append(best[setup], fastest/time)
			}
			if host, found := strings.CutSuffix(setup, "+tutti"); found && usable(times[host]/time) {
				own[setup] = append(own[setup], times[host]/time)
			}
		}
	}
	t := Table{
		Header: []string{"speed-up of", "over its host", "over the best MPI", "worst cell", "best cell"}, Labels: 1,
		Notes: []string{"Geometric means over the cells. The best MPI is the fastest set-up without Tutti in each cell."},
	}
	for _, setup := range Setups(report) {
		if ratios := best[setup]; len(ratios) > 0 {
			t.Rows = append(t.Rows, []string{
				setup, factor(geometricMean(own[setup])), factor(geometricMean(ratios)), factor(slices.Min(ratios)), factor(slices.Max(ratios)),
			})
		}
	}
	return t
}

func byCell(report *bench.Report) [][]bench.Result {
	return GroupBy(report.Results, func(r bench.Result) bench.Cell { return r.Cell })
}

var methodNotes = map[bench.Method]string{
	bench.Gated:   "calls one by one, from the last rank in to the last rank out",
	bench.Barrier: "calls one by one from a barrier, on the slowest rank",
	bench.Loop:    "calls back to back",
	bench.OSU:     "the mean over calls and ranks, as OSU takes it",
	"imb":         "the mean over calls and ranks, as IMB takes it",
}

// Facts lists where and how a report was made, each as a name and a value.
func Facts(report *bench.Report) (facts [][2]string) {
	add := func(name, format string, args ...any) {
		facts = append(facts, [2]string{name, fmt.Sprintf(format, args...)})
	}
	if m := report.Machine; m.CPU != "" {
		add("Machine", "%s, %s, %d CPUs, %s kernels, %s", m.Host, m.CPU, m.CPUs, m.Kernels, m.System)
		add("Measured", "%s, by Tutti %s", report.Date.Format("2006-01-02 15:04 MST"), m.Tutti)
	}
	for _, group := range GroupBy(report.Results, func(r bench.Result) bench.Method { return r.Method }) {
		add("Method", "%s: %s", group[0].Method, cmp.Or(methodNotes[group[0].Method], "unknown"))
	}
	add("Buffers", "%s%s", map[bool]string{true: "warm", false: "freshly written"}[report.Warm],
		map[bool]string{true: ", from tutti.Alloc"}[report.Alloc])
	if report.Skew > 0 {
		add("Skew", "%v", report.Skew)
	}
	for _, name := range slices.Sorted(maps.Keys(report.Settings)) {
		add("Setting", "%s=%s", name, report.Settings[name])
	}
	for _, name := range Setups(report) {
		host, underneath := strings.CutSuffix(name, "+tutti")
		if description := report.Setups[name]; description != "" && (!underneath || report.Setups[host] == "") {
			add(name, "%s", description)
		}
	}
	return facts
}

// figure gives three significant digits, or all those before the point.
func figure(x float64) string {
	decimals := 3
	for limit := 1.0; x >= limit && decimals > 0; limit *= 10 {
		decimals--
	}
	return strconv.FormatFloat(x, 'f', decimals, 64)
}

func factor(ratio float64) string {
	if !usable(ratio) {
		return "-"
	}
	return fmt.Sprintf("%.2f×", ratio)
}

// usable reports whether a ratio came from two times above zero.
func usable(ratio float64) bool { return ratio > 0 && !math.IsInf(ratio, 0) }

// geometricMean is NaN if no ratio is usable.
func geometricMean(ratios []float64) float64 {
	return stat.GeometricMean(slices.DeleteFunc(slices.Clone(ratios), func(r float64) bool { return !usable(r) }), nil)
}
