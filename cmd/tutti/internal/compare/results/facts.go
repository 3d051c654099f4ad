package results

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tutti/tutti/bench"
)

var methodNotes = map[bench.Method]string{
	bench.Gated:   "calls one by one, from the last rank in to the last rank out",
	bench.Barrier: "calls one by one from a barrier, on the slowest rank",
	bench.Loop:    "calls back to back",
	bench.OSU:     "the mean over calls and ranks, as OSU takes it",
	imb:           "the mean over calls and ranks, as IMB takes it",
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
	if len(report.Hosts) > 0 {
		add("Hosts", "%s", some(report.Hosts))
	}
	layouts := GroupBy(report.Results, layoutOf)
	for _, group := range layouts {
		if text := layoutOf(group[0]).String(); group[0].Nodes > 0 && len(layouts) == 1 {
			add("Layout", "%s", text)
		} else if group[0].Nodes > 0 {
			add("Layout", "%s: %s", text, some(Setups(&bench.Report{Results: group})))
		}
	}
	if n := unsteady(report.Results); 4*n > len(report.Results) {
		add("Noise", "in %d of %d results the interval spans over 50 %%, so the machine's speed changed during the run", n, len(report.Results))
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

// A layout is where a result's ranks were.
type layout struct {
	nodes     int
	transport string
}

func layoutOf(r bench.Result) layout { return layout{r.Nodes, r.Transport} }

// differs goes by what both record. The addresses of TCP's first connection only tell the hosts apart.
func (l layout) differs(other layout) bool {
	device := func(transport string) string {
		if words := strings.SplitN(transport, " ", 4); len(words) == 4 && words[0] == "tcp" {
			return strings.Join(words[:3], " ")
		}
		return transport
	}
	return l.nodes != other.nodes && min(l.nodes, other.nodes) > 0 ||
		l.transport != "" && other.transport != "" && device(l.transport) != device(other.transport)
}

func (l layout) String() string {
	text := fmt.Sprint(l.nodes, " nodes")
	if l.nodes == 1 {
		text = "1 node"
	}
	if l.transport != "" {
		text += " over " + l.transport
	}
	return text
}

// some lists the first few names.
func some(names []string) string {
	const most = 16
	text := fmt.Sprintf("%.300s", strings.Join(names[:min(most, len(names))], ", "))
	if len(names) > most {
		text += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return text
}

// unsteady counts the results whose samples disagree by far more than calls of one kind do on a quiet machine.
func unsteady(results []bench.Result) (n int) {
	const widest = 1.5
	for _, r := range results {
		if low, high := Interval(r); high > widest*low {
			n++
		}
	}
	return n
}
