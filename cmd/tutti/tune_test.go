package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/internal/testbed"
)

func rulesFile(t *testing.T, lines string) string {
	path := filepath.Join(t.TempDir(), "rules")
	if err := os.WriteFile(path, []byte("tutti rules 1\n"+lines), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// succeed returns the command's output, with single spaces between words.
func succeed(t *testing.T, args ...string) string {
	t.Helper()
	status, stdout, stderr := command(t, args...)
	if status != 0 {
		t.Fatalf("%q: status %d\n%s%s", args, status, stdout, stderr)
	}
	return strings.Join(strings.Fields(stdout), " ")
}

func TestTuneReplacesARuleThatIsFarTooSlow(t *testing.T) {
	path := rulesFile(t, "allreduce * * ring:8\n") // hundreds of messages, where one will do
	table := succeed(t, "tune", "-n", "2", "--nodes", "2", "--predict", "0", "--sizes", "4K", "-o", path, "allreduce")
	if !strings.Contains(table, "allreduce network 2 4K ring:8") {
		t.Errorf("the table is: %s", table)
	}
	if got := succeed(t, "rules", "show", path, "--op", "allreduce", "-n", "2", "--nodes", "2", "--size", "4K"); strings.Contains(got, "ring:8") {
		t.Errorf("afterwards: %s", got)
	}
}

func TestShowNamesWhatReallyRuns(t *testing.T) {
	t.Setenv("TUTTI_RULES", rulesFile(t, `allreduce 2 512K double_tree
allreduce 2 2M rabenseifner
allgather 2 8K ring
allgather 4 8K bruck
bcast * * leaders:1
bcast 2 1M chain`))
	var report bench.Report
	out := succeed(t, "bench", "-n", "4", "--nodes", "2", "--budget", "1ms", "--format", "json", "--sizes", "2K,4K,1M", "allreduce,allgather,bcast")
	if err := json.Unmarshal([]byte(out), &report); err != nil {
		t.Fatal(err)
	}
	for _, r := range report.Results {
		size, _ := json.Marshal(r.Bytes)
		shown := succeed(t, "rules", "show", "--op", r.Op, "-n", "4", "--nodes", "2", "--size", string(size))
		network := regexp.MustCompile(`network \w+ \d+ \w+ (\S+)`).FindStringSubmatch(shown)
		if ran := r.Algorithm[strings.Index(r.Algorithm, "+")+1:]; network == nil || network[1] != ran {
			t.Errorf("%v ran %s, but: %s", r.Cell, r.Algorithm, shown)
		}
	}
}

func TestShowSaysWhyARuleIsPassedOver(t *testing.T) {
	path := rulesFile(t, "allreduce * * shm_tree predicted")
	want := path + ":2 (predicted) comes first, but shm_tree cannot hold so many bytes"
	if got := succeed(t, "rules", "show", path, "--op", "allreduce", "-n", "2", "--size", "1M"); !strings.Contains(got, want) {
		t.Errorf("got %s", got)
	}
}

func TestRulesSurviveATripThroughOpenMPIsFormat(t *testing.T) {
	path, theirs := rulesFile(t, "bcast 8-63 256K- chain:32K"), filepath.Join(t.TempDir(), "theirs")
	succeed(t, "rules", "export", path, "-o", theirs)
	if got := succeed(t, "rules", "import", theirs); !strings.HasSuffix(got, "algorithm bcast 8-63 256K- chain:32K") {
		t.Errorf("got %s", got)
	}
}

func TestOutputNeverCostsWhatAFileHeld(t *testing.T) {
	t.Chdir(t.TempDir())
	const ours, theirs = "tutti rules 1\nbcast * * chain # mine\n", "1 7 1 2 1 0 6 0 0 # mine\n"
	files := map[string]string{"a.rules": ours, "a.conf": theirs, "main.c": "int main;\n", "b.rules": ours, "b.rules~": theirs, "notes.md": "mine"}
	for path, text := range files {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	holds := func(path, want string) {
		t.Helper()
		got, err := os.ReadFile(path)
		if info, _ := os.Stat(path); err != nil || string(got) != want || info.Mode() != 0o600 {
			t.Errorf("%s lost its text or its mode: %q, %v", path, got, err)
		}
	}
	for _, line := range []string{
		"import a.conf -o main.c", "export a.rules -o main.c", "import a.conf -o a.conf", "export a.rules -o ./a.rules",
		"export a.rules -o b.rules", "import b.rules~ -o b.rules",
	} {
		if status, _, stderr := command(t, strings.Fields("rules "+line)...); status != 1 || !strings.Contains(stderr, "another output") {
			t.Errorf("%s: got %d, %q", line, status, stderr)
		}
	}
	for path, text := range files {
		holds(path, text)
	}
	for range 2 {
		succeed(t, "rules", "import", "a.conf", "-o", "b.rules")
	}
	holds("b.rules~", ours)
	succeed(t, "rules", "export", "a.rules", "-o", "a.conf")
	holds("a.conf~", theirs)
	succeed(t, "bench", "-n", "1", "--budget", "1ms", "-o", "notes.md", "barrier")
	holds("notes.md~", "mine")
}

func TestExportRefusesToWriteWhatWouldMislead(t *testing.T) {
	dir := t.TempDir()
	for want, args := range map[string][]string{
		"no rule that Open MPI could use": {rulesFile(t, "allreduce * * shm_tree"), "-o", dir + "/empty.conf"},
		"are not .json":                   {rulesFile(t, "allreduce * * ring"), "-o", dir + "/rules.json"},
	} {
		status, _, stderr := command(t, append([]string{"rules", "export"}, args...)...)
		if _, err := os.Stat(args[2]); status == 0 || err == nil || !strings.Contains(stderr, want) {
			t.Errorf("%q: status %d, and %s", args, status, stderr)
		}
	}
	status, stdout, stderr := command(t, "rules", "export", rulesFile(t, "allreduce 16 * ring predicted"))
	if status != 0 || !strings.Contains(stdout, "# ring, predicted") || !strings.Contains(stderr, "never measured") {
		t.Errorf("status %d, with\n%s%s", status, stdout, stderr)
	}
}

func TestEachLibraryIsTunedAndRaced(t *testing.T) {
	for file, library := range map[string]testbed.MPI{"f.conf": testbed.OpenMPI4, "f.json": testbed.MPICH4, "f.sh": testbed.IntelMPI} {
		t.Run(library.Name, func(t *testing.T) {
			if testbed.Slow(t); !testbed.InIsolation(t) {
				return
			}
			launcher, dir := library.Launcher(t, 2), t.TempDir()
			got := succeed(t, "tune", "-n", "2", "--library", launcher[0]+" "+strings.Join(launcher[3:], " "),
				"--sizes", "64K", "--budget", "5m", "-o", filepath.Join(dir, file), "reduce")
			left, _ := os.ReadDir(dir)
			if !regexp.MustCompile(` reduce \S+ 64 KiB [\d.]+ `).MatchString(got) || strings.Contains(got, "left out") ||
				(len(left) == 0) != strings.Contains(got, "no file is written") {
				t.Errorf("it left %v, and said\n%s", left, got)
			}
		})
	}
}

func TestALibraryIsNotRacedInVain(t *testing.T) {
	dir := t.TempDir()
	// It tells its version, and can start no job.
	if err := os.WriteFile(dir+"/mpiexec", []byte("#!/bin/sh\necho 'mpiexec (OpenRTE) 4.1.4'\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Mkdir(dir+"/folder.conf", 0o700); err != nil {
		t.Fatal(err)
	}
	for want, args := range map[string][]string{
		"the launcher is missing":       {"--library", ""},
		"which is a directory":          {"-o", dir + "/folder.conf"},
		"dynamic_rules_filename is set": {"--library", dir + "/mpiexec --mca coll_tuned_dynamic_rules_filename old.conf"},
		"No algorithms were compared":   {"--budget", "1ns"},
	} {
		_, stdout, stderr := command(t, append([]string{"tune", "-n", "2", "--library", dir + "/mpiexec", "-o", dir + "/f.conf", "bcast"}, args...)...)
		if !strings.Contains(stdout+stderr, want) {
			t.Errorf("want %q in\n%s%s", want, stdout, stderr)
		}
	}
}
