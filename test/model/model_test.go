package model

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/testbed"
)

// Each model must hold as it is, and fail without any one of its guards.
func TestModels(t *testing.T) {
	testbed.Slow(t)
	testbed.Programs(t, "spin", "gcc")
	for _, name := range []string{"slots.pml", "bell.pml", "pool.pml"} {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		guards := regexp.MustCompile(`NO_[A-Z_]+`).FindAllString(string(text), -1)
		slices.Sort(guards)
		for _, without := range append(slices.Compact(guards), "WHOLE") {
			t.Run(name+"/"+without, func(t *testing.T) {
				t.Parallel()
				out, want := verify(t, name, without), "errors: 1"
				if without == "WHOLE" {
					want = "errors: 0"
				}
				cutShort := strings.Contains(out, "depth too small") || without == "WHOLE" && strings.Contains(out, "Search not completed")
				if !strings.Contains(out, want) || cutShort {
					t.Errorf("want %q:\n%s", want, out)
				}
			})
		}
	}
}

func verify(t *testing.T, name, macro string) string {
	model, err := filepath.Abs(name)
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", `spin -D"$1" -a "$2"; gcc -w -DSAFETY -o pan pan.c; ./pan -w22`, "sh", macro, model)
	cmd.Dir = t.TempDir()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}
