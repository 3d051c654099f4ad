package main

import (
	"fmt"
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
