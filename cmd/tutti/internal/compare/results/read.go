// Package results reads, compares and prints the reports of package bench.
package results

import (
	"bytes"
	"cmp"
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
	mostResults = 100_000 // since one takes far more memory than a short row does
	longestRow  = 1 << 20 // likewise for its fields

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

func parseJSON(path, text string) (*bench.Report, error) {
	// The version comes first, since another one may mean anything by the rest.
	var head struct{ Version int }
	if err := decode(path, text, 0, &head); err != nil {
		return nil, err
	}
	if head.Version != config.ResultsVersion {
		return nil, fmt.Errorf("%s has version %d of the format, and this program reads version %d; use the tutti that wrote it",
			path, head.Version, config.ResultsVersion)
	}
	var file struct {
		bench.Report
		Results json.RawMessage `json:"results"`
	}
	if err := decode(path, text, 0, &file); err != nil {
		return nil, err
	}
	// One at a time, since an empty result would take a hundred times its text.
	start, list := strings.Index(text, string(file.Results)), json.NewDecoder(bytes.NewReader(file.Results))
	for opening, _ := list.Token(); opening == json.Delim('[') && list.More(); {
		var raw json.RawMessage
		_ = list.Decode(&raw) // the syntax has been checked
		end := start + int(list.InputOffset())
		r, err := parseResult(path, text[:end], end-len(raw), len(file.Report.Results)+1)
		if err != nil {
			return nil, err
		}
		file.Report.Results = append(file.Report.Results, r)
	}
	return &file.Report, nil
}

func parseResult(path, text string, from, number int) (r bench.Result, err error) {
	// To the decoder a null is as good as 0.
	var given struct {
		Bytes, Microseconds *float64
		Samples             []*float64
	}
	if err := cmp.Or(decode(path, text, from, &r), decode(path, text, from, &given)); err != nil {
		return r, err
	}
	if err = check(r, number); err == nil && (given.Bytes == nil || given.Microseconds == nil || slices.Contains(given.Samples, nil)) {
		err = errors.New("has no number for its bytes, its microseconds or a sample; remove it if it was not measured")
	}
	if err != nil {
		return r, fmt.Errorf("%s:%d: result %d %w", path, lineAt(text, from), number, err)
	}
	return r, nil
}

// decode reads the value that fills the text from an offset on.
func decode(path, text string, from int, into any) error {
	err := json.Unmarshal([]byte(text[from:]), into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%s:%d: %w; the file is cut short or was edited", path, lineAt(text, from+int(syntax.Offset)), err)
	}
	if kind, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s:%d: %.40s cannot be %.40s; it takes %v",
			path, lineAt(text, from+int(kind.Offset)), cmp.Or(strings.TrimPrefix(kind.Field, "Cell."), "a result"), kind.Value, kind.Type)
	}
	if err != nil {
		return fmt.Errorf("%s: %.160s", path, err.Error())
	}
	return nil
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
		return fmt.Errorf("is beyond the limit of %d results; split the file", mostResults)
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
// is in more than one file gets its file's name, so that they can be told apart. The rounds of each file are numbered
// on from those before it, since no two files' set-ups took turns.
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
	lastRound := 0
	for i, report := range reports {
		joined.Hosts = append(joined.Hosts, report.Hosts...)
		earlier := lastRound
		for _, result := range report.Results {
			for j := range result.Rounds {
				result.Rounds[j] += earlier
				lastRound = max(lastRound, result.Rounds[j])
			}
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

// Pick keeps the results of which some name matches one of a shell's patterns. No pattern keeps all.
func Pick(report *bench.Report, what string, names func(bench.Result) []string, patterns ...string) error {
	if len(patterns) == 0 {
		return nil
	}
	flat := strings.NewReplacer("/", "\n").Replace // so that * matches it
	matches := func(pattern string, r bench.Result) bool {
		return slices.ContainsFunc(names(r), func(name string) bool {
			matched, _ := filepath.Match(flat(pattern), flat(name)) // a bad pattern matches nothing
			return matched || name == pattern
		})
	}
	for _, pattern := range patterns {
		if !slices.ContainsFunc(report.Results, func(r bench.Result) bool { return matches(pattern, r) }) {
			var known []string
			for _, group := range GroupBy(report.Results, func(r bench.Result) string { return names(r)[0] }) {
				known = append(known, names(group[0])[0])
			}
			return fmt.Errorf("has no %s %.80s; choose from %s", what, pattern, Printable(some(known)))
		}
	}
	report.Results = slices.DeleteFunc(report.Results, func(r bench.Result) bool {
		return !slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, r) })
	})
	return nil
}

// SetupNames is for [Pick].
func SetupNames(r bench.Result) []string { return []string{r.Setup} }

// OpNames is for [Pick]. It has the operation as a table shows it, and as it was asked for.
func OpNames(r bench.Result) []string {
	op, groups := r.Call()
	if op == "stream" && r.Ranks == 2*groups {
		return []string{r.Op, op, "pairs"}
	}
	return []string{r.Op, op}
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
