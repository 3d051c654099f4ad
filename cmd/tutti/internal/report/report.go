package report

import (
	"encoding/json"
	"io"
	"strings"
)

// version is that of the JSON. It rises when a field goes or changes its meaning.
const version = 1

// A Report is the summaries of one profile or two.
type Report struct {
	Version    int         `json:"version"`
	Profiles   []*Summary  `json:"profiles"`
	Comparison *Comparison `json:"comparison,omitempty"` // if there are two
}

// Load reads one profile, or two to compare.
func Load(paths ...string) (*Report, error) {
	r := &Report{Version: version}
	for _, path := range paths {
		p, err := Read(path)
		if err != nil {
			return nil, err
		}
		r.Profiles = append(r.Profiles, summarize(path, p))
	}
	if len(r.Profiles) == 2 {
		r.Comparison = compare(r.Profiles[0], r.Profiles[1])
	}
	return r, nil
}

// WriteJSON writes the report with all its rows.
func (r *Report) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

// WriteText writes as much of the report as fits a screen.
func (r *Report) WriteText(w io.Writer) error {
	const rows = 8
	var blocks []string
	if s := r.Profiles[0]; r.Comparison == nil {
		blocks = []string{
			lines(s.heading()), s.classTable().Text(), s.collectiveTable(rows).Text(), lines(s.lateLines()...), lines(s.verdict()), lines(s.caveats()...),
		}
	} else {
		c, after := r.Comparison, r.Profiles[1]
		blocks = []string{
			lines("Before: "+s.heading(), "After:  "+after.heading()) + lines(prefixed("Warning: ", c.Warnings)...),
			c.classTable().Text(), c.collectiveTable(rows).Text(), lines(c.verdict()),
			lines(prefixed("Before: ", s.remarks())...) + lines(prefixed("After:  ", after.remarks())...),
		}
	}
	return writeBlocks(w, blocks)
}

func writeBlocks(w io.Writer, blocks []string) error {
	var full []string
	for _, block := range blocks {
		if block = strings.Trim(block, "\n"); block != "" {
			full = append(full, block+"\n")
		}
	}
	_, err := io.WriteString(w, strings.Join(full, "\n"))
	return err
}

func lines(list ...string) (text string) {
	for _, line := range list {
		text += line + "\n"
	}
	return text
}

func prefixed(prefix string, list []string) (all []string) {
	for _, line := range list {
		all = append(all, prefix+line)
	}
	return all
}
