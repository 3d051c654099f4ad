package results

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/tutti/tutti/bench"
)

func TestPickTakesNamesAndPatterns(t *testing.T) {
	names := []string{"tutti", "ompi4", "ompi5 (a/b.json)", "mpich"}
	report := reportOf(nil, names...)
	if err := PickSetups(report, "ompi*", "tutti"); err != nil || !reflect.DeepEqual(Setups(report), names[:3]) {
		t.Errorf("got %q, %v", Setups(report), err)
	}
	if err := PickSetups(report, "impi"); !strings.Contains(fmt.Sprint(err), "no set-up impi; choose from tutti, ompi4") {
		t.Errorf("got %v", err)
	}
}

func TestAnOperationIsPickedAsShownOrAsAskedFor(t *testing.T) {
	for pattern, want := range map[string]int{"stream": 3, "stream/2": 2, "stream/*": 2, "pairs": 1, "*/2": 3} {
		report := new(bench.Report)
		for _, c := range []bench.Cell{{Op: "stream", Ranks: 4}, {Op: "stream/2", Ranks: 4}, {Op: "stream/2", Ranks: 8}, {Op: "bcast/2", Ranks: 4}} {
			report.Results = append(report.Results, bench.Result{Cell: c})
		}
		if err := PickOps(report, pattern); err != nil || len(report.Results) != want {
			t.Errorf("%s: got %v, %v", pattern, report.Results, err)
		}
	}
}
