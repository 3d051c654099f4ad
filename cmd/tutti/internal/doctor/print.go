package doctor

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// formatVersion rises when a field of the JSON goes or changes its meaning.
const formatVersion = 1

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

// WriteTable writes the report for people: the first node in full, and what is amiss on the others.
func (r *Report) WriteTable(w io.Writer) error {
	var b bytes.Buffer
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for i, n := range r.Nodes {
		findings := slices.DeleteFunc(slices.Clone(n.Findings), func(f Finding) bool {
			// A note may be the cause of a problem under its topic.
			explains := slices.ContainsFunc(n.Findings, func(g Finding) bool { return g.Topic == f.Topic && g.State == Problem })
			return i > 0 && (f.State == OK || f.State == Note && !explains && slices.Contains(r.Nodes[0].Findings, f))
		})
		if len(findings) > 0 {
			fmt.Fprintln(table, n.Host)
			for _, f := range findings {
				fmt.Fprintf(table, "  %s\t%s\t%s\n", f.Topic, f.State, f.Text)
			}
			fmt.Fprintln(table)
		}
	}
	r.writePaths(table)
	if r.Healthy() {
		fmt.Fprintf(table, "No problem found on %d node(s).\n", len(r.Nodes))
		if len(r.Nodes) > 1 {
			fmt.Fprintln(table, "No speed was measured; --links finds a slow host or link.")
		}
	} else {
		fmt.Fprintln(table, "Jobs would fail: mend each problem above.")
	}
	_ = table.Flush() // into a buffer
	_, err := b.WriteTo(w)
	return err
}

// writePaths gives a large job a row for each node, and more only for what is broken.
func (r *Report) writePaths(table io.Writer) {
	const mostInFull = 6
	if !slices.ContainsFunc(r.Nodes, func(n Node) bool { return len(n.Paths) > 0 }) {
		return
	}
	fmt.Fprintln(table, "FROM\tTO\tPATH\tADDRESSES, IN THE ORDER TRIED")
	advice := ""
	for _, n := range r.Nodes {
		for i, p := range n.Paths {
			state := OK
			if p.broken() {
				state, advice = Problem, "Where no address works, check firewalls, routes, TUTTI_NET and TUTTI_PORTS.\n"
			}
			if state == Problem || i == 0 || len(r.Nodes) <= mostInFull {
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", n.Host, p.To, state, cmp.Or(p.describe(), "none"))
			}
		}
	}
	fmt.Fprintln(table, advice)
}

func (p Path) describe() string {
	var ways []string
	for _, w := range p.Ways {
		ways = append(ways, fmt.Sprintf("%s (%s)", w.Address, cmp.Or(w.Error, "through "+w.Interface)))
	}
	return strings.Join(ways, ", ")
}
