package results

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/tutti/tutti/bench"
)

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
	_, err = parse("f", `{"version":1,"results":[`+strings.Repeat(`{"microseconds":1},`, mostResults+1), 0)
	if !strings.Contains(fmt.Sprint(err), "f is beyond the limit of 100000 results") {
		t.Errorf("got %v", err)
	}
}
