package results

import (
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/tutti/tutti/bench"
)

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

func TestCSVWithoutBandwidthsGetsThemFromItsTimes(t *testing.T) {
	if got, err := parse("f", "op,bytes,ranks,microseconds\nallreduce,4000,4,2", 0); err != nil || got.Results[0].BusBandwidth != 3 {
		t.Errorf("got %#v, %v", got, err)
	}
}
