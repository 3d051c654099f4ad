package results

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/internal/config"
)

func sample(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func written(t *testing.T, write func(io.Writer, *bench.Report) error, report *bench.Report) string {
	t.Helper()
	var b strings.Builder
	if err := write(&b, report); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestVersion1IsReadAndWrittenUnchanged(t *testing.T) {
	report, err := Read("testdata/version1.json", 0)
	if err != nil {
		t.Fatal(err)
	}
	if got := written(t, WriteJSON, report); got != sample(t, "version1.json") {
		t.Errorf("got\n%s", got)
	}
	const csv = "version,op,bytes,ranks,method,setup,type,reduction,root,in_place,warm,alloc,skew_ns,algorithm,calls," +
		"microseconds,low,high,min,p90,p99,max,algorithm_bandwidth,bus_bandwidth,nodes,transport,samples,rounds\n" +
		"1,reduce,1024,4,gated,mpich,int32,max,1,true,true,true,5000,ring,40,2,1.5,2.5,1,3,4,5,0.512,0.512,0,,[1.5 2 2.5],\n"
	if got := written(t, WriteCSV, report); got != csv {
		t.Errorf("got\n%s", got)
	}
}

func TestSuitesReadTheSameHoweverSaved(t *testing.T) {
	for name, want := range map[string]string{
		"osu.txt": "allreduce 8 4 1.5; allreduce 1024 4 4; reduce_scatterv int32 16 4 2.25; iallreduce 8 4 4; barrier 0 4 0.75; stream 4096 2 2; ",
		"imb.txt": "pingpong 0 2 0.25; pingpong 1024 2 0.5; allreduce float64 8 4 2; barrier 0 4 0.75; ",
	} {
		text := sample(t, name)
		for _, saved := range []string{
			text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), strings.ToUpper(text), strings.ReplaceAll(text, "\n", "\x1b[0m\n\x1b[1;32m"),
			strings.ReplaceAll(text, "  ", "\t"), strings.ReplaceAll(text, "\n", "\n\n# a note\n"),
		} {
			path := filepath.Join(t.TempDir(), name)
			if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
				t.Fatal(err)
			}
			report, err := Read(path, 4)
			if err != nil {
				t.Fatal(err)
			}
			got := ""
			for _, r := range report.Results {
				got += fmt.Sprintf("%s %d %d %g; ", Title(r.Cell), r.Bytes, r.Ranks, r.Microseconds)
			}
			if got != want {
				t.Errorf("got %s\nwant %s\nfrom %q", got, want, saved)
			}
		}
	}
}

// The samples are what OSU 7.0 and 7.4, and IMB-NBC 2021.10, printed.
func TestSuitesGiveRequestsAndTheirOverlap(t *testing.T) {
	for name, want := range map[string][]string{
		"osu-requests.txt": {
			"neighbor_alltoall 8 4427.66 <nil>", "ineighbor_allgather 8 4469.03 &{busy 5167.76 5333.15 96.3}",
			"ibcast 1024 18.35 &{busy 20.3 34.66 21.73}", "ibcast 2048 15.58 &{busy 17.1 29.51 20.39}",
			"ibarrier 0 7044.8 &{busy 7434.79 9347.54 72.85}", "iallreduce int8 65536 6436.17 &{busy 7104.15 19705.82 0}",
			"ialltoall 8 4312.92 &{busy 4580.05 6261.56 61.01}", "allreduce_init int8 8 4257.84 <nil>",
		},
		"imb-nbc.txt": {
			"iallreduce 0 0.78 &{busy 0.62 1.42 0}", "iallreduce 32768 15.99 &{busy 16.38 33.07 0}",
			"iallreduce 65536 31.86 &{busy 33.03 63.34 4.69}", "ibarrier 0 0.54 &{busy 0.38 1.75 0}",
			"ibcast 0 0.06 <nil>", "ibcast 32768 3.83 <nil>", "ibcast 65536 6.8 <nil>", "ireduce_scatterv 0 0.61 &{busy 0.7 1.36 0}",
			"ireduce_scatterv 16384 6.68 &{busy 6.53 13.43 0}", "ireduce_scatterv 32768 141.32 &{busy 147.59 268.01 14.16}",
		},
	} {
		report, err := parse(name, sample(t, name), 3)
		if err == nil {
			report, err = parse("saved", written(t, WriteJSON, report), 0)
		}
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, r := range report.Results {
			got = append(got, fmt.Sprintf("%s %d %g %v", Title(r.Cell), r.Bytes, r.Microseconds, r.Overlap))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestOverlapIsWrittenBesideResultsWithout(t *testing.T) {
	report := reportOf(map[string][]float64{"a": {10}, "b": {20}}, "a", "b")
	report.Results[1].Overlap = &bench.Overlap{Computing: bench.Poll, Compute: 21, Overall: 26, Percent: 75}
	csv := strings.Split(written(t, WriteCSV, report), "\n")
	for i, end := range []string{",rounds,computing,compute,overall,percent", ",[10],,,,,", ",[20],,poll,21,26,75"} {
		if !strings.HasSuffix(csv[i], end) {
			t.Errorf("line %q does not end in %q", csv[i], end)
		}
	}
	if got := strings.Join(strings.Fields(written(t, WriteText, report)), " "); !strings.Contains(got, "overlap barrier b 2 0 B poll 20.0 21.0 26.0 75 %") {
		t.Errorf("got %s", got)
	}
}

func TestTitlesOfSuitesNameOperationsAsMPIDoes(t *testing.T) {
	for title, want := range map[string]string{
		"non-blocking all-to-allv personalized exchange": "ialltoallv", "all-to-all personalized exchange persistent": "alltoall_init",
		"broadcast persistent": "bcast_init", "non-blocking reduce_scatter_block": "ireduce_scatter",
		"neighborhood all-to-allv": "neighbor_alltoallv", "non-blocking neighborhood alltoall": "ineighbor_alltoall",
	} {
		if got := opCalled(title); got != want {
			t.Errorf("%s: got %s, want %s", title, got, want)
		}
	}
}

func TestBadFileGetsLineAndCause(t *testing.T) {
	const osu = "# OSU MPI Latency Test v7.0\n# Size  Latency (us)\n"
	saved := sample(t, "version1.json")
	for text, want := range map[string]string{
		"":                                     "f has no results",
		osu + "8 1,5":                          `f:3: "1,5" is no value for latency (us)`,
		osu + "8 NaN":                          `f:3: "nan" is no value`,
		osu + "8 1.5\n16":                      "f:4: the line has 1 of the table's 2 columns",
		osu + "8,1.5":                          "f:3: the line has 1 of",
		"# OSU MPI Broadcast Latency Test v7":  "f:1: OSU does not print how many ranks",
		"# Benchmarking Bcast\n8 1 1.0":        "f:2: these figures for bcast have no line of column names",
		saved[:40]:                             "f:3: unexpected end",
		`{"version": 2, "results": "changed"}`: "f has version 2",
		strings.Replace(saved, `"microseconds": 2`, `"microseconds": null`, 1): "f:22: result 1 has no number",
		strings.Replace(saved, "1.5,\n        2,", "1.5,\n        null,", 1):   "f:22: result 1 has no number",
		"op,bytes,ranks\n": "f:1: no column is called microseconds",
		"op;bytes;ranks;microseconds\nbcast;1,68E+07;2;1":                 `f:2: "1,68E+07" is no value for bytes`,
		"op,bytes,ranks,microseconds\n\nbcast,8,2,":                       `f:3: "" is no value for microseconds`,
		"op,bytes,ranks,microseconds\nbcast,8,2,1,5":                      "f:2: the row has 5 fields",
		"op,bytes,ranks,microseconds\nbcast,8,2,1.5\nbcast,9,2,\"1,024\"": `f:3: "1,024" is no value`,
		strings.Replace(saved, "1024", `"1K"`, 1):                         "f:24: bytes cannot be string",
		strings.Replace(saved, `"low": 1`, `"low": -1`, 1):                "f:22: result 1 has a time that is not between",
	} {
		if _, err := parse("f", text, 0); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func reportOf(times map[string][]float64, order ...string) *bench.Report {
	report := &bench.Report{Version: config.ResultsVersion}
	for _, setup := range order {
		r := bench.Summarize(bench.Cell{Op: "barrier", Ranks: 2}, times[setup])
		r.Setup = setup
		report.Results = append(report.Results, r)
	}
	return report
}

func TestMannWhitneyAgreesWithTheFormulaByHand(t *testing.T) {
	for _, c := range []struct {
		a, b []float64
		z    float64
	}{
		{[]float64{1, 2, 3, 4, 5}, []float64{6, 7, 8, 9, 10}, 12.5 / math.Sqrt(25*11.0/12)},
		{[]float64{1, 2, 2}, []float64{2, 3, 4}, 3.5 / math.Sqrt(9.0/12*(7-24.0/30))}, // U is 1, and three are tied
		{[]float64{1, 1}, []float64{1, 1}, 0},
	} {
		if got, want := mannWhitney(c.a, c.b), math.Erfc(c.z/math.Sqrt2); math.Abs(got-want) > 1e-12 {
			t.Errorf("%v and %v: got %v, want %v", c.a, c.b, got, want)
		}
	}
}

func TestChangeMustBeBothLargeAndSignificant(t *testing.T) {
	times := map[string][]float64{
		"base":   {100, 101, 102, 100, 101, 102},
		"slight": {103, 104, 105, 103, 104, 105},
		"noisy":  {50, 60, 70, 190, 200, 210},
		"slow":   {120, 121, 122, 120, 121, 900},
		"fast":   {80, 81, 82, 80, 81, 82},
		"single": {120},
	}
	for name, want := range map[string]Direction{"slight": Same, "noisy": Unclear, "slow": Slower, "fast": Faster, "single": Slower} {
		c, err := Compare(reportOf(times, "base"), reportOf(times, name), Criteria{Threshold: 0.05, Alpha: 0.01})
		if err != nil || c.Count(want) != 1 {
			t.Errorf("%s: got %+v, %v; want %s", name, c, err, want)
		}
	}
	if _, err := Compare(reportOf(times, "base", "slow"), reportOf(times, "fast", "noisy"), Criteria{}); err == nil {
		t.Error("set-ups of different names were compared")
	}
}

func TestMethodsMatchUnlessEachFileHasOne(t *testing.T) {
	by := func(methods ...string) *bench.Report {
		report := reportOf(map[string][]float64{"gated": {9}, "loop": {1}}, methods...)
		for i, method := range methods {
			report.Results[i].Setup, report.Results[i].Method = "tutti", bench.Method(method)
		}
		return report
	}
	both := by("gated", "loop")
	for _, c := range []struct {
		before, after *bench.Report
		same, slower  int
	}{{both, both, 2, 0}, {both, by("gated"), 1, 0}, {by("loop"), both, 1, 0}, {by("loop"), by("gated"), 0, 1}} {
		got, err := Compare(c.before, c.after, Criteria{})
		if err != nil || got.Count(Same) != c.same || got.Count(Slower) != c.slower || got.Count(Faster) != 0 {
			t.Errorf("%v and %v: got %+v, %v", c.before.Results, c.after.Results, got, err)
		}
	}
}

func TestSpeedupsAreOverTheHostAndTheBestRival(t *testing.T) {
	report := reportOf(map[string][]float64{"tutti": {1}, "a": {8}, "a+tutti": {2}, "b": {3}}, "tutti", "a", "a+tutti", "b")
	if got, want := fmt.Sprint(Speedups(report).Rows), "[[tutti - 3.00× 3.00× 3.00×] [a+tutti 4.00× 1.50× 1.50× 1.50×]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestNamesStayText(t *testing.T) {
	const name = "=1|<b>\x1b[2J"
	report := reportOf(map[string][]float64{name: {1}, "b": {2}}, name, "b")
	for want, write := range map[string]func(io.Writer, *bench.Report) error{
		",'=1|<b>?[2J,": WriteCSV, " =1|<b>?[2J ": WriteText, ` =1\|\<b>?\[2J `: WriteMarkdown,
	} {
		if got := written(t, write, report); !strings.Contains(got, want) {
			t.Errorf("want %q in\n%s", want, got)
		}
	}
}

func FuzzWhatIsReadCanBeSavedAndCompared(f *testing.F) {
	for _, name := range []string{"osu.txt", "imb.txt", "osu-requests.txt", "imb-nbc.txt", "version1.json"} {
		f.Add(sample(f, name))
	}
	f.Fuzz(func(t *testing.T, text string) {
		report, err := parse("f", text, 4)
		if err != nil {
			return
		}
		written(t, WriteText, report)
		again, err := parse("f", written(t, WriteJSON, report), 0)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := Compare(report, again, Criteria{}); err != nil {
			t.Fatal(err)
		}
	})
}
