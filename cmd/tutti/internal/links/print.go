package links

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/tutti/tutti/cmd/tutti/internal/compare/chart"
	"github.com/tutti/tutti/cmd/tutti/internal/compare/results"
)

// formatVersion rises when a field of the JSON goes or changes its meaning.
const formatVersion = 1

// Healthy reports whether nothing stands out.
func (r *Report) Healthy() bool { return len(r.Outliers) == 0 }

// WriteJSON writes the whole report as one object.
func (r *Report) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(struct {
		Version int  `json:"version"`
		Healthy bool `json:"healthy"`
		*Report
	}{formatVersion, r.Healthy(), r})
}

// WriteTable writes the report for people. It has each figure only if the hosts are few.
func (r *Report) WriteTable(w io.Writer) error {
	const mostColumns, mostOutliers = 16, 40
	var lines []string
	say := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	if len(r.Hosts) <= mostColumns {
		for _, m := range r.HeatMaps() {
			say("%s\n%s", m.Title, tableOf(m).Text())
		}
	}
	usual := func(s Speed) string {
		return results.Figure(s.Bandwidth) + " Mbit/s and " + results.Figure(s.Latency) + " µs"
	}
	if len(r.Hosts) > 1 {
		say("Between %d hosts, %s are usual. The first two talk over %s.", len(r.Hosts), usual(r.Usual), r.Transport)
	}
	for _, l := range r.Links {
		if !l.isShm() && l.Bandwidth > bandwidth.tolerated*r.Usual.Bandwidth {
			say("Most links may be slow: that from %s to %s reaches %s Mbit/s.", r.Hosts[l.From], r.Hosts[l.To], results.Figure(l.Bandwidth))
			break
		}
	}
	if r.UsualShm == (Speed{}) {
		say("Shared memory was not timed, which takes two ranks on a host.")
	} else {
		say("In shared memory, %s are usual.", usual(r.UsualShm))
	}
	if r.Sampled {
		say("Each host was timed with %d others or more. That finds a slow host, but may miss a single link.", sampledPartners)
	}
	for _, o := range r.Outliers[:min(len(r.Outliers), mostOutliers)] {
		say("%s", results.Printable(o.Text))
	}
	switch more := len(r.Outliers) - mostOutliers; {
	case more > 0:
		say("--format json has %d more.", more)
	case len(r.Hosts) == 1:
		say("One host has no other to be compared with; give --hosts, or start this under a launcher.")
	case r.Healthy() && len(r.Hosts) == 2:
		say("Neither direction stands out. If both are slow, it takes a third host to show it.")
	case r.Healthy():
		say("No host or link stands out.")
	}
	_, err := fmt.Fprintln(w, strings.Join(lines, "\n"))
	return err
}

// HeatMaps returns one for each measure. A tile's heat is 1 where it counts as slow. The others stay pale, since the
// latencies of a healthy cluster differ severalfold.
func (r *Report) HeatMaps() (maps []chart.HeatMap) {
	for _, m := range measures {
		heatMap := chart.HeatMap{
			Title:   fmt.Sprintf("The %s in %s, from each row's host to each column's", m.name, m.unit),
			Caption: fmt.Sprintf("The diagonal is shared memory. Red tiles are over %g× worse than usual.", m.tolerated),
			Rows:    r.Hosts, Columns: r.Hosts,
		}
		for _, l := range r.Links {
			tile := chart.Tile{Row: l.From, Column: l.To, Text: results.Figure(m.of(l.Speed)), Heat: 1}
			if !m.isSlow(r, l) {
				tile.Heat = math.Log(m.slowdownOf(r, l)) / math.Log(m.tolerated) / 4
			}
			heatMap.Tiles = append(heatMap.Tiles, tile)
		}
		maps = append(maps, heatMap)
	}
	return maps
}

// tableOf marks the slow figures.
func tableOf(m chart.HeatMap) results.Table {
	t := results.Table{Header: []string{""}, Labels: 1}
	for _, name := range m.Rows {
		t.Header, t.Rows = append(t.Header, name), append(t.Rows, append([]string{name}, slices.Repeat([]string{"-"}, len(m.Columns))...))
	}
	for _, tile := range m.Tiles {
		t.Rows[tile.Row][1+tile.Column] = map[bool]string{true: "*"}[tile.Heat == 1] + tile.Text
	}
	return t
}
