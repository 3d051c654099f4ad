// Package results reads, compares and prints the reports of package bench.
package results

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/internal/textfile"
)

const (
	largestFile = 64 << 20
	mostResults = 100_000 // since one takes far more memory than a short row does
	longestRow  = 1 << 20 // likewise for its fields

	// These bound what a file may claim, far beyond any measurement, so that no sum or axis overflows.
	longestTime = 1e12 // microseconds
	mostRanks   = 1 << 24
	mostBytes   = 1 << 50
)

var errTooMany = fmt.Errorf("is beyond the limit of %d results; split the file", mostResults)

// Read reads a saved report, or what OSU's or IMB's programs print. Ranks is the number that OSU's output lacks, or 0.
func Read(path string, ranks int) (*bench.Report, error) {
	text, err := textfile.Read(path, "file of results", largestFile)
	if err != nil {
		return nil, err
	}
	return parse(path, text, ranks)
}

func parse(path, text string, ranks int) (report *bench.Report, err error) {
	switch {
	case strings.HasPrefix(strings.TrimSpace(text), "{"):
		report, err = parseJSON(path, text)
	case findCSVHeader(text) != nil:
		report, err = parseCSV(path, text)
	default:
		report, err = parseSuite(path, text, ranks)
	}
	if err == nil && len(report.Results) == 0 {
		err = fmt.Errorf("%s has no results; give a .json or .csv file from tutti bench, or the output of OSU's or IMB's programs", path)
	}
	if err != nil {
		return nil, err
	}
	return report, checkRepeats(path, report.Results)
}

func lineAt(text string, offset int) int {
	return 1 + strings.Count(text[:min(offset, len(text))], "\n")
}

// checkRepeats refuses results that would be taken for runs of one measurement, though their layouts differ.
func checkRepeats(path string, results []bench.Result) error {
	firsts := map[measurement]layout{}
	for _, r := range results {
		first, seen := firsts[measurementOf(r)]
		if !seen {
			firsts[measurementOf(r)] = layoutOf(r)
		} else if first.differs(layoutOf(r)) {
			return fmt.Errorf("%s has %s both on %s and on %s; keep such runs in files of their own", path,
				Printable(fmt.Sprintf("%.80v", r.Cell)), Printable(fmt.Sprintf("%.60v", first)), Printable(fmt.Sprintf("%.60v", layoutOf(r))))
		}
	}
	return nil
}

// check takes a result, and its number in the file.
func check(r bench.Result, number int) error {
	times := append([]float64{r.Microseconds, r.Low, r.High, r.Min, r.P90, r.P99, r.Max}, r.Samples...)
	if r.Overlap != nil {
		times = append(times, r.Overlap.Compute, r.Overlap.Overall)
	}
	switch {
	case number > mostResults:
		return errTooMany
	case r.Op == "" || len(r.Samples) == 0:
		return errors.New("lacks its op or its samples")
	case r.Bytes < 0 || r.Bytes > mostBytes || r.Ranks < 1 || r.Ranks > mostRanks:
		return fmt.Errorf("has %d bytes on %d ranks, which no call has", r.Bytes, r.Ranks)
	case !(r.AlgorithmBandwidth >= 0 && r.BusBandwidth >= 0) || math.IsInf(r.AlgorithmBandwidth+r.BusBandwidth, 0):
		return errors.New("has a bandwidth that is no number from 0 up")
	case slices.ContainsFunc(times, func(t float64) bool { return !(t >= 0 && t <= longestTime) }):
		return fmt.Errorf("has a time that is not between 0 and %g microseconds", longestTime)
	case r.Overlap != nil && !(r.Overlap.Percent >= 0 && r.Overlap.Percent <= 100):
		return errors.New("has an overlap that is not between 0 and 100 %")
	}
	return nil
}
