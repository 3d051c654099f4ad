package results

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tutti/tutti/bench"
)

func TestWhatASuiteDidNotMeasureIsNotPrinted(t *testing.T) {
	report, err := Read("testdata/imb.txt", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range Details(report).Rows {
		if got := strings.Join(row[4:7], " "); got != "- - -" {
			t.Errorf("the interval and percentiles of %q are %s", row, got)
		}
	}
	if saved := written(t, WriteJSON, report); strings.Contains(saved, `"p99"`) || strings.Contains(saved, `"low"`) {
		t.Errorf("got %s", saved)
	}
}

func TestCompareSaysHowTheLayoutsDiffer(t *testing.T) {
	on := func(transport string, hosts ...string) *bench.Report {
		report := reportOf(map[string][]float64{"tutti": {1}}, "tutti")
		report.Hosts, report.Results[0].Nodes, report.Results[0].Transport = hosts, len(hosts), transport
		return report
	}
	for want, other := range map[string]*bench.Report{
		"do not compare: 2 nodes over tcp, and 1 node over shared memory": on("shared memory", "a"),
		"2 nodes over tcp, and 2 nodes over verbs":                        on("verbs", "b", "a"),
		"The hosts differ: a, b; and a, c":                                on("tcp", "a", "c"),
		"does not record its nodes":                                       on(""),
	} {
		if c, err := Compare(on("tcp", "a", "b"), other, Criteria{}); err != nil || !strings.Contains(c.Table().Text(), want) {
			t.Errorf("got %+v, %v; want %q", c, err, want)
		}
	}
}

func TestRunsOnDifferentLayoutsAreNotMerged(t *testing.T) {
	const first = "op,bytes,ranks,microseconds,nodes,transport\nbcast,4000,4,2,2,tcp on eth0 10.1.0.1 to 10.1.0.2\nbcast,4000,4,2,"
	for rest, refused := range map[string]bool{
		"2,tcp on eth0 10.1.0.3 to 10.1.0.4": false, ",": false, "2,tcp on ib0 10.1.0.1 to 10.1.0.2": true, "1,shared memory": true,
	} {
		if _, err := parse("f", first+rest, 0); strings.Contains(fmt.Sprint(err), "files of their own") != refused {
			t.Errorf("%s: got %v", rest, err)
		}
	}
}
