// Package results reads, compares and prints the reports of package bench.
package results

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/textfile"
)

const (
	largestFile = 64 << 20

	// These bound what a file may claim, far beyond any measurement, so that no sum or axis overflows.
	longestTime = 1e12 // microseconds
	mostRanks   = 1 << 24
	mostBytes   = 1 << 50
)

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
	case csvHeader.MatchString(text):
		report, err = parseCSV(path, text)
	default:
		report, err = parseSuite(path, text, ranks)
	}
	if err == nil && len(report.Results) == 0 {
		err = fmt.Errorf("%s has no results; give a .json or .csv file from tutti bench, or the output of OSU's or IMB's programs", path)
	}
	return report, err
}

func parseJSON(path, text string) (*bench.Report, error) {
	// The version comes first, since another one may mean anything by the rest.
	var head struct{ Version int }
	if err := decode(path, text, &head); err != nil {
		return nil, err
	}
	if head.Version != config.ResultsVersion {
		return nil, fmt.Errorf("%s has version %d of the format, and this program reads version %d; use the tutti that wrote it",
			path, head.Version, config.ResultsVersion)
	}
	report := new(bench.Report)
	if err := decode(path, text, report); err != nil {
		return nil, err
	}
	// To the decoder a null is as good as 0.
	var given struct {
		Results []struct {
			Bytes, Microseconds *float64
			Samples             []*float64
		}
	}
	if err := decode(path, text, &given); err != nil {
		return nil, err
	}
	for i, r := range report.Results {
		err := check(r)
		if g := given.Results[i]; err == nil && (g.Bytes == nil || g.Microseconds == nil || slices.Contains(g.Samples, nil)) {
			err = errors.New("has no number for its bytes, its microseconds or a sample; remove it if it was not measured")
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: result %d %w", path, lineOfResult(text, i), i+1, err)
		}
	}
	return report, nil
}

func decode(path, text string, into any) error {
	err := json.Unmarshal([]byte(text), into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%s:%d: %w; the file is cut short or was edited", path, lineAt(text, syntax.Offset), err)
	}
	if kind, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s:%d: %.40s cannot be %.40s; it takes %v", path, lineAt(text, kind.Offset), kind.Field, kind.Value, kind.Type)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func lineAt(text string, offset int64) int {
	return 1 + strings.Count(text[:min(int(offset), len(text))], "\n")
}

// lineOfResult returns the line on which the nth result of a well-formed report starts.
func lineOfResult(text string, n int) int {
	var raw struct{ Results []json.RawMessage }
	if json.Unmarshal([]byte(text), &raw) != nil || n >= len(raw.Results) {
		return 1
	}
	return lineAt(text, int64(max(0, strings.Index(text, string(raw.Results[n])))))
}

func check(r bench.Result) error {
	times := append([]float64{r.Microseconds, r.Low, r.High, r.Min, r.P90, r.P99, r.Max}, r.Samples...)
	if r.Overlap != nil {
		times = append(times, r.Overlap.Compute, r.Overlap.Overall)
	}
	switch {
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

// Join reads several files as one report, which describes the first machine that any of them names. A set-up that
// is in more than one file gets its file's name, so that they can be told apart.
func Join(paths []string, ranks int) (*bench.Report, error) {
	var reports []*bench.Report
	files := map[string]int{}
	for _, path := range paths {
		report, err := Read(path, ranks)
		if err != nil {
			return nil, err
		}
		reports = append(reports, report)
		for _, name := range Setups(report) {
			files[name]++
		}
	}
	joined := *reports[max(0, slices.IndexFunc(reports, func(r *bench.Report) bool { return r.Machine.CPU != "" }))]
	joined.Results, joined.Setups, joined.Hosts = nil, map[string]string{}, nil
	for i, report := range reports {
		joined.Hosts = append(joined.Hosts, report.Hosts...)
		for _, result := range report.Results {
			description := report.Setups[result.Setup]
			if files[result.Setup] > 1 {
				result.Setup += " (" + filepath.Clean(paths[i]) + ")"
			}
			if joined.Results = append(joined.Results, result); description != "" {
				joined.Setups[result.Setup] = description
			}
		}
	}
	if len(paths) > 1 {
		joined.Hosts = slices.Compact(slices.Sorted(slices.Values(joined.Hosts)))
	}
	return Merged(&joined), nil
}

// Pick keeps the results whose set-up or operation, as name tells, matches one of a shell's patterns. No pattern keeps all.
func Pick(report *bench.Report, what string, name func(bench.Result) string, patterns ...string) error {
	if len(patterns) == 0 {
		return nil
	}
	var names []string
	for _, group := range GroupBy(report.Results, name) {
		names = append(names, name(group[0]))
	}
	kept := map[string]bool{}
	for _, pattern := range patterns {
		matches := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			matches, _ := filepath.Match(pattern, strings.ReplaceAll(name, "/", "")) // a bad pattern matches nothing
			return !matches && name != pattern
		})
		if len(matches) == 0 {
			return fmt.Errorf("has no %s %.80s; choose from %s", what, pattern, Printable(some(names)))
		}
		for _, name := range matches {
			kept[name] = true
		}
	}
	report.Results = slices.DeleteFunc(report.Results, func(r bench.Result) bool { return !kept[name(r)] })
	return nil
}

// Setups returns the names of a report's set-ups, in the order of their first results.
func Setups(report *bench.Report) (names []string) {
	for _, group := range GroupBy(report.Results, func(r bench.Result) string { return r.Setup }) {
		names = append(names, group[0].Setup)
	}
	return names
}

// GroupBy collects the results that have the same key, in the order in which the keys first appear.
func GroupBy[K comparable](results []bench.Result, key func(bench.Result) K) (groups [][]bench.Result) {
	places := map[K]int{}
	for _, r := range results {
		i, seen := places[key(r)]
		if !seen {
			i, places[key(r)], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], r)
	}
	return groups
}
