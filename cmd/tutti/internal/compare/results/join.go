package results

import (
	"path/filepath"
	"slices"

	"github.com/tutti/tutti/bench"
)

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
