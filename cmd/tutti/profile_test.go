package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tutti/tutti/cmd/tutti/internal/tune"
	"github.com/tutti/tutti/coll"
)

const sampleProfile = "internal/report/testdata/version1.json"

func TestProfileWritesAPageButNeverOverAProfile(t *testing.T) {
	text, err := os.ReadFile(sampleProfile)
	t.Chdir(t.TempDir())
	if err := errors.Join(err, os.WriteFile("a.json", text, 0o600), os.WriteFile("b.html~", text, 0o600), os.Symlink("a.json", "link.html")); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]string{
		"a.json -o ./a.json": "would overwrite", "a.json -o link.html": "would overwrite", "a.json b.html~ -o b.html": "would overwrite",
		"a.json -o after.json": "end after.json in .html", "": "name one profile", "a b c": "name one profile", "a.json --format csv": "table or json",
	} {
		if status, stdout, stderr := command(t, strings.Fields("profile "+line)...); status != 2 || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%s: got %d, %q, %q", line, status, stdout, stderr)
		}
	}
	table := succeed(t, "profile", "a.json", "-o", "a.html")
	if page, err := os.ReadFile("a.html"); !strings.Contains(table, "rank 2") || !strings.Contains(string(page), "<svg") {
		t.Errorf("got %s, %v", table, err)
	}
	if got := succeed(t, "__complete", "profile", "--format", ""); got != "table json :4" {
		t.Errorf("a shell is offered %s", got)
	}
}

func TestTuneTakesFromAProfileWhatIsLeftOpen(t *testing.T) {
	for want, cfg := range map[string]tune.Config{
		"[allreduce reduce_scatter bcast] [8 16384 1048576]": {}, // a block of the reduce-scatter is a quarter of 64 KiB
		"[allreduce reduce_scatter bcast] [64]":              {Sizes: []int{64}},
		"[bcast] [1048576]":                                  {Kinds: []coll.Kind{coll.Bcast}},
		"[scan] []":                                          {Kinds: []coll.Kind{coll.Scan}},
	} {
		c := tuneCommand{cfg: cfg, profile: sampleProfile}
		if err := c.useProfile(4, io.Discard); err != nil || fmt.Sprintf("%v %v", c.cfg.Kinds, c.cfg.Sizes) != want {
			t.Errorf("got %v %v, %v; want %s", c.cfg.Kinds, c.cfg.Sizes, err, want)
		}
	}
}

func TestTuneMakesNoHugeCallOutOfTwoModestOnes(t *testing.T) {
	var cfg tune.Config
	left := takeCalls(&cfg, []profiledCall{{coll.Bcast, 256 << 20}, {coll.Alltoall, 8}, {coll.Allreduce, 64}}, 128)
	if got := fmt.Sprintf("%v %v", cfg.Kinds, cfg.Sizes); got != "[bcast allreduce] [268435456 64]" || len(left) != 1 {
		t.Errorf("got %s, leaving %v", got, left)
	}
}

func TestTuneRunsOnAProfile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rules")
	status, _, stderr := command(t, "tune", "-n", "2", "--budget", "200ms", "--profile", sampleProfile, "-o", path, "allreduce")
	if status != 0 || strings.Count(stderr, ": allreduce at 8\n") != 1 {
		t.Errorf("got %d, %q", status, stderr)
	}
	if status, _, stderr = command(t, "tune", "-n", "2", "--profile", "main.go", "-o", path); status != 1 || strings.Count(stderr, "is not a profile") != 1 {
		t.Errorf("got %d, %q", status, stderr)
	}
}
