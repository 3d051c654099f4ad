package results

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/tutti/tutti/bench"
)

func TestAChangeOfTheMachinesSpeedMakesNoSpeedup(t *testing.T) {
	// The machine slows down in the fourth round, between the two set-ups' turns.
	report := reportOf(map[string][]float64{"tutti": {1, 1, 1, 1, 2, 2, 2}, "mpi": {1, 1, 1, 2, 2, 2, 2}}, "tutti", "mpi")
	got := written(t, WriteText, report)
	for _, want := range []string{"1.00× (1.00–2.00)", "too noisy to tell whether tutti is faster", "the machine's speed changed"} {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in\n%s", want, got)
		}
	}
}

func TestRoundsArePairedByTheirNumbers(t *testing.T) {
	a := bench.Result{Microseconds: 10, Samples: []float64{1, 10, 100}, Rounds: []int{1, 2, 4}}
	b := bench.Result{Microseconds: 7, Samples: []float64{20, 7, 200}, Rounds: []int{2, 3, 4}}
	if got := Speedup(a, b); !reflect.DeepEqual(got, Ratio{2: 2, 4: 2}) || got.String() != "2.00×" {
		t.Errorf("got %#v", got)
	}
}

func TestRoundsThatACellLacksDoNotNarrowTheMeansInterval(t *testing.T) {
	var once, alike []Ratio
	for round := range 8 {
		once = append(once, Ratio{round: float64(1 + round%2*3)})
		// Each cell has three rounds, and all cells agree on each: half as fast, the same, or twice as fast.
		alike = append(alike, Ratio{3 * round: 0.5, 3*round + 1: 1, 3*round + 2: 2})
	}
	if got := MeanOf(once).String(); got != "2.00×" {
		t.Errorf("cells that were each measured once give %s", got)
	}
	if got := MeanOf(alike).String(); got != "1.00× (0.50–2.00)" {
		t.Errorf("cells that all vary fourfold give %s", got)
	}
}

func TestRoundsOfDifferentFilesAreNotPaired(t *testing.T) {
	var paths []string
	for setup, time := range map[string]string{"tutti": "1", "mpi": "2"} {
		text := "op,bytes,ranks,setup,microseconds,samples,rounds\nbcast,8,2," + setup + "," + time + "," + strings.Repeat(time+" ", 6) + ",1 2 3 4 5 6"
		paths = append(paths, filepath.Join(t.TempDir(), "f.csv"))
		if err := os.WriteFile(paths[len(paths)-1], []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	report, err := Join(paths, 0)
	if err != nil {
		t.Fatal(err)
	}
	if got := Speedups(report); got.Rows[0][2] != "2.00×" || !strings.Contains(got.Text(), "may be noise") {
		t.Errorf("got\n%s", got.Text())
	}
}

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

func TestCSVReadsTheSameHoweverSaved(t *testing.T) {
	want, err := Read("testdata/version1.json", 0)
	if err != nil {
		t.Fatal(err)
	}
	r := &want.Results[0]
	r.Setup, r.Nodes, r.Transport, r.Rounds = "=mpich", 2, "tcp on eth0", []int{1, 2, 4}
	r.Overlap = &bench.Overlap{Computing: bench.Poll, Compute: 2.5, Overall: 3, Percent: 75}
	clean := written(t, WriteCSV, want)
	header, row, _ := strings.Cut(clean, "\n")
	german := regexp.MustCompile(`(;\d+)\.`).ReplaceAllString(strings.NewReplacer(",", ";", "true", "WAHR").Replace(clean), "$1,")
	for name, text := range map[string]string{
		"clean":             clean,
		"German":            german,
		"with a hint":       "sep=;\n" + german,
		"tabs":              strings.NewReplacer(",", "\t", "true", "TRUE", "0.512", "5.12E-01").Replace(clean),
		"quoted":            `"` + strings.TrimSuffix(strings.NewReplacer(",", `","`, "\n", "\"\n\"").Replace(clean), `"`),
		"with empty fields": "\n" + header + ",,\n" + strings.TrimSpace(row) + ",,\n,,,\n\n",
		"under a title":     "Race of Monday,,\n\n" + clean,
		"with decimals":     header + "\n1.00" + row[1:],
		"joined":            header + "\n" + clean,
	} {
		got, err := parse("f", text, 0)
		if err != nil || !reflect.DeepEqual(got.Results, want.Results) || !got.Warm || got.Skew != want.Skew {
			t.Errorf("%s: got %#v, %v", name, got, err)
		}
	}
}

func TestOutputGrowsInProportionToTheFile(t *testing.T) {
	report := new(bench.Report)
	for i := range 8000 {
		r := bench.Summarize(bench.Cell{Op: "bcast", Bytes: i, Ranks: 2}, []float64{1})
		r.Setup = fmt.Sprint("s", i)
		report.Results = append(report.Results, r)
	}
	report.Results[0].Setup = strings.Repeat("long", 100_000)
	if got := written(t, WriteText, report); len(got) > 2<<20 || !strings.Contains(got, " s7999 ") {
		t.Errorf("the table has %d bytes", len(got))
	}
}

func TestPickTakesNamesAndPatterns(t *testing.T) {
	names := []string{"tutti", "ompi4", "ompi5 (a/b.json)", "mpich"}
	report, setup := reportOf(nil, names...), SetupNames
	if err := Pick(report, "set-up", setup, "ompi*", "tutti"); err != nil || !reflect.DeepEqual(Setups(report), names[:3]) {
		t.Errorf("got %q, %v", Setups(report), err)
	}
	if err := Pick(report, "set-up", setup, "impi"); !strings.Contains(fmt.Sprint(err), "no set-up impi; choose from tutti, ompi4") {
		t.Errorf("got %v", err)
	}
}

func TestAnOperationIsPickedAsShownOrAsAskedFor(t *testing.T) {
	for pattern, want := range map[string]int{"stream": 3, "stream/2": 2, "stream/*": 2, "pairs": 1, "*/2": 3} {
		report := new(bench.Report)
		for _, c := range []bench.Cell{{Op: "stream", Ranks: 4}, {Op: "stream/2", Ranks: 4}, {Op: "stream/2", Ranks: 8}, {Op: "bcast/2", Ranks: 4}} {
			report.Results = append(report.Results, bench.Result{Cell: c})
		}
		if err := Pick(report, "operation", OpNames, pattern); err != nil || len(report.Results) != want {
			t.Errorf("%s: got %v, %v", pattern, report.Results, err)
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

func TestCSVWithoutBandwidthsGetsThemFromItsTimes(t *testing.T) {
	if got, err := parse("f", "op,bytes,ranks,microseconds\nallreduce,4000,4,2", 0); err != nil || got.Results[0].BusBandwidth != 3 {
		t.Errorf("got %#v, %v", got, err)
	}
}

func TestARefusalTakesLittleMemoryAndOneLine(t *testing.T) {
	for _, text := range []string{
		`{"version":1,"results":[{}` + strings.Repeat(",{}", 100_000) + "]}",
		`{"version":1,"date":"` + strings.Repeat("9", 300_000) + `"}`,
		"op,bytes,ranks,microseconds\n" + strings.Repeat(",", 8*longestRow),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := parse("f", text, 0)
		runtime.ReadMemStats(&after)
		if took := int(after.TotalAlloc - before.TotalAlloc); err == nil || len(err.Error()) > 200 || took > 50*len(text) {
			t.Errorf("%.40s took %d bytes, and gave %.300v", text, took, err)
		}
	}
}

func TestTooManyResultsAreRefusedByTheLimitsName(t *testing.T) {
	_, err := parse("f", "op,bytes,ranks,microseconds\n"+strings.Repeat("a,0,1,1\n", mostResults+1), 0)
	if !strings.Contains(fmt.Sprint(err), "f:100002: the row is beyond the limit of 100000 results") {
		t.Errorf("got %v", err)
	}
}
