package results

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/internal/config"
)

// imb is the method of IMB's programs, which only their output has.
const imb bench.Method = "imb"

// A suiteReader follows the text of OSU's and IMB's programs, which is a series of tables, each under a title.
// Anything may come between tables, as it does in a job's log.
type suiteReader struct {
	givenRanks int
	setup      string
	reduced    bench.Cell // the type and reduction that IMB's preamble names

	// The current table.
	cell    bench.Cell // its Op is empty outside a table, and in one that has no counterpart
	method  bench.Method
	columns []string

	results []bench.Result
}

var (
	osuTitle  = regexp.MustCompile(`^#\s*osu mpi\S*\s+(.*?)\s+test\b`)
	imbTitle  = regexp.MustCompile(`^#\s*benchmarking\s+(\S+)`)
	imbRanks  = regexp.MustCompile(`^#\s*#processes\s*=\s*(\S+)`)
	imbType   = regexp.MustCompile(`^#\s*mpi_datatype for reductions\s*:\s*mpi_(\w+)`)
	imbOp     = regexp.MustCompile(`^#\s*mpi_op\s*:\s*mpi_(\w+)`)
	osuType   = regexp.MustCompile(`^#\s*datatype:\s*mpi_(\w+)`)
	osuHeader = regexp.MustCompile(`^(#\s*size\s|#\s*avg latency|#?\s*overall\(us\))`)
	osuColumn = regexp.MustCompile(`size|iterations|validation|[^\s#][^()]*\([^()]*\)`)
	imbHeader = regexp.MustCompile(`^#(bytes|repetitions)\s`)
	colour    = regexp.MustCompile("\x1b\\[[0-9;]*m") // as in the log of a CI job
	// formTitle takes a title apart into the signs of its form, and its call.
	formTitle = regexp.MustCompile(`^(non-blocking |i)?(neighborhood )?(.*?)(?: personalized exchange|_pure)?( persistent)?$`)
	numeral   = regexp.MustCompile(`^[-+]?[\d.,]+(\s|$)`)
)

// suiteOps has the operations for the suites' calls, where they differ. Their reduce-scatter is the one with counts.
var suiteOps = map[string]string{
	"broadcast": "bcast", "all-to-all": "alltoall", "all-to-allv": "alltoallv",
	"reduce_scatter": "reduce_scatterv", "reduce_scatter_block": "reduce_scatter",
	"latency": "pingpong", "bandwidth": "stream", "sendrecv": "exchange",
	"exchange": "", // IMB's is with both neighbours
}

var suiteTypes = map[string]string{"float": "float32", "double": "float64", "int": "int32", "char": "int8", "byte": "uint8"}

func parseSuite(path, text string, ranks int) (*bench.Report, error) {
	r := &suiteReader{
		givenRanks: ranks, setup: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)),
		reduced: bench.Cell{Type: "float32", Reduction: "sum"},
	}
	number := 0
	for line := range strings.Lines(text) {
		if number++; len(line) > longestRow {
			continue // it belongs to no table
		}
		if err := r.read(strings.Join(strings.Fields(strings.ToLower(colour.ReplaceAllString(line, ""))), " ")); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, number, err)
		}
	}
	return Merged(&bench.Report{Version: config.ResultsVersion, Warm: true, Results: r.results}), nil
}

func (r *suiteReader) read(line string) (err error) {
	var value string
	has := func(pattern *regexp.Regexp) bool {
		m := pattern.FindStringSubmatch(line)
		if m != nil {
			value = m[1]
		}
		return m != nil
	}
	switch {
	case has(osuTitle):
		return r.startOSU(strings.TrimSuffix(value, " latency"))
	case has(imbTitle):
		r.start(value, imb)
	case has(imbRanks):
		if r.cell.Ranks, err = strconv.Atoi(value); err != nil {
			return fmt.Errorf("%.40q is not a number of processes", value)
		}
	case has(imbType):
		r.reduced.Type = typeCalled(value)
	case has(imbOp):
		r.reduced.Reduction = value
	case has(osuType) && r.cell.Reduction != "":
		r.cell.Type = typeCalled(value)
	case has(osuHeader):
		r.columns = osuColumn.FindAllString(line, -1)
	case has(imbHeader):
		r.columns = strings.Fields(line)
	case has(numeral) && r.cell.Op != "":
		line, _, _ = strings.Cut(line, "#")
		return r.readRow(strings.Fields(line))
	}
	return nil
}

func typeCalled(mpi string) string {
	if name, known := suiteTypes[mpi]; known {
		return name
	}
	return mpi
}

// opCalled returns the operation that a table's title would be, if there is such an operation.
func opCalled(title string) string {
	parts := formTitle.FindStringSubmatch(title) // it matches any line
	op, differs := suiteOps[parts[3]]
	if !differs {
		op = parts[3]
	}
	if parts[2] != "" {
		op = "neighbor_" + op
	}
	if parts[1] != "" {
		op = "i" + op
	}
	if parts[4] != "" {
		op += "_init"
	}
	return op
}

// start begins a table. Data that is only moved counts as of the default type, so that it meets our own results.
func (r *suiteReader) start(title string, method bench.Method) {
	r.cell, r.method, r.columns = bench.Cell{}, method, nil
	if cells, err := bench.Cells(bench.Config{Ops: []string{opCalled(title)}, Sizes: []int{0}}, 2); err == nil && len(cells) == 1 {
		r.cell = cells[0]
	}
	if r.cell.Reduction != "" && method != bench.OSU {
		r.cell.Type, r.cell.Reduction = r.reduced.Type, r.reduced.Reduction
	}
}

func (r *suiteReader) startOSU(title string) error {
	if r.start(title, bench.OSU); r.cell.Op == "" || r.cell.Op == "pingpong" || r.cell.Op == "stream" {
		return nil
	}
	if r.cell.Ranks = r.givenRanks; r.givenRanks == 0 {
		return fmt.Errorf("OSU does not print how many ranks ran its %s; say so with -n", r.cell.Op)
	}
	return nil
}

func (r *suiteReader) readRow(fields []string) error {
	switch {
	case r.columns == nil:
		return fmt.Errorf("these figures for %s have no line of column names above them; give the whole output", r.cell.Op)
	case len(fields) > 1 && (strings.HasPrefix(fields[1], "time-out") || fields[1] == "out-of-mem.;"): // IMB skipped the size
		return nil
	case len(fields) < len(r.columns):
		return fmt.Errorf("the line has %d of the table's %d columns; remove it if the run was cut short", len(fields), len(r.columns))
	}
	var failure error
	column := func(names ...string) (value float64, found bool) {
		i := slices.IndexFunc(r.columns, func(name string) bool { return slices.Contains(names, name) })
		if i < 0 {
			return 0, false
		}
		value, err := strconv.ParseFloat(fields[i], 64)
		if err != nil || !(value >= 0 && value <= mostBytes) {
			failure = fmt.Errorf("%.40q is no value for %.40s; write it as the suite does, as in 1024 or 2.50", fields[i], r.columns[i])
		}
		return value, true
	}
	bytes, _ := column("size", "#bytes")
	calls, _ := column("iterations", "#repetitions")
	time, timed := column("avg latency(us)", "latency (us)", "latency(us)", "t_avg[usec]", "t[usec]", "pure comm.(us)", "t_pure[usec]")
	rate, rated := column("bandwidth (mb/s)", "bandwidth(mb/s)")
	overall, overlapped := column("overall(us)", "t_ovrl[usec]")
	compute, _ := column("compute(us)", "t_cpu[usec]")
	percent, _ := column("overlap(%)", "overlap[%]")
	switch {
	case failure != nil:
		return failure
	case !timed && !rated:
		return fmt.Errorf("none of the columns (%.80s) is a mean time or a bandwidth", strings.Join(r.columns, ", "))
	case !timed && rate == 0:
		return nil
	case !timed:
		time = bytes / rate
	}

	cell := r.cell
	if cell.Bytes = int(bytes); strings.Contains(cell.Op, "reduce_scatter") { // the suites give the size of all blocks
		if cell.Bytes /= max(1, cell.Ranks); cell.Bytes*cell.Ranks != int(bytes) {
			return nil
		}
	}
	result := bench.Summarize(cell, []float64{time})
	result.Setup, result.Method, result.Calls = r.setup, r.method, int(calls)
	result.Low, result.High, result.Min, result.P90, result.P99, result.Max = 0, 0, 0, 0, 0, 0 // a mean tells nothing of these
	if overlapped {
		result.Overlap = &bench.Overlap{Computing: bench.Busy, Compute: compute, Overall: overall, Percent: min(percent, 100)}
	}
	if err := check(result, len(r.results)+1); err != nil {
		return fmt.Errorf("the line %w", err)
	}
	r.results = append(r.results, result)
	return nil
}
