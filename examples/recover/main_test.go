package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/testbed"
)

func TestSurvivorsResumeFromTheCheckpoint(t *testing.T) {
	const n = steps * termsPerStep
	out, err := testbed.TuttiRun(t, 4, "--nodes=2", "--min-ranks=2", testbed.Build(t, "."),
		"-checkpoint", filepath.Join(t.TempDir(), "sum.json"), "-kill", "0").CombinedOutput()
	want := fmt.Sprintf("3 ranks finished, and the sum is %d\n", n*(n+1)*(2*n+1)/6)
	if err != nil || !strings.HasPrefix(string(out), want) || !strings.Contains(string(out), "the job has succeeded") {
		t.Errorf("got %q, %v; want %q", out, err, want)
	}
}

// Rank 0 dies of SIGPIPE as it prints.
func TestResultOutlivesTheRankThatWasToPrintIt(t *testing.T) {
	const script = `[ "$TUTTI_RANK" != 0 ] && exec "$@"; { while (echo) 2>&-; do :; done; exec "$@"; } | :`
	out, err := testbed.TuttiRun(t, 3, "--min-ranks=2", "sh", "-c", script, "sh", testbed.Build(t, "."),
		"-checkpoint", filepath.Join(t.TempDir(), "sum.json")).CombinedOutput()
	if err != nil || !strings.Contains(string(out), "2 ranks finished, and the sum is") {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestBadCheckpointEndsTheJobAtOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sum.json")
	for _, text := range []string{"", `{"Step":5`, `{"Step":50}`, `{"Step":-5,"Sum":0}`, `{"Step":500,"Sum":1}`, `{"name":"another file"}`} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if c, err := load(path); err == nil {
			t.Errorf("%q was loaded as %v", text, c)
		}
	}
	out, err := testbed.TuttiRun(t, 3, "--min-ranks=1", testbed.Build(t, "."), "-checkpoint", path).CombinedOutput()
	if err == nil || !strings.Contains(string(out), "aborted the job: "+path+" is damaged") {
		t.Errorf("got %q, %v", out, err)
	}
}
