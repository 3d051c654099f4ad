package sm

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestManualListsAlgorithms(t *testing.T) {
	page, err := os.ReadFile("../../docs/algorithms.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, a := range algorithms {
		if !regexp.MustCompile("(?m)^\\| `" + a.name + "` \\|[^|]* " + strings.TrimSuffix(a.kind.String(), "v") + `\b`).Match(page) {
			t.Errorf("docs/algorithms.md lacks a row for %s as a %v", a.name, a.kind)
		}
	}
}
