package tuned

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/config"
)

func TestManualListsAlgorithmsAndDefaults(t *testing.T) {
	page, err := os.ReadFile("../../docs/algorithms.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, a := range algorithms {
		if !strings.Contains(string(page), "| `"+a.name+"` |") {
			t.Errorf("the manual lacks %s", a.name)
		}
	}
	var table strings.Builder
	for i, row := range defaults {
		if i == 0 || row.kinds != defaults[i-1].kinds || row.ranks != defaults[i-1].ranks {
			var names []string
			for kind := range row.kinds.All() {
				names = append(names, kind.String())
			}
			ranks := fmt.Sprint(row.ranks)
			if row.ranks == unlimited {
				ranks = "any"
			}
			fmt.Fprintf(&table, " |\n| %s | %s | ", strings.Join(names, ", "), ranks)
		} else {
			table.WriteString(", ")
		}
		if fmt.Fprintf(&table, "`%s`", row.algorithm); row.bytes != unlimited {
			fmt.Fprintf(&table, " to %s", config.FormatSize(row.bytes))
		}
	}
	if want := table.String()[len(" |"):] + " |\n"; !strings.Contains(string(page), want) {
		t.Errorf("the manual's table of defaults should have the rows:%s", want)
	}
}
