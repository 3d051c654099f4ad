package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// asCommand is set in the environment of a test binary that is to be the command, and so in that of its ranks.
const asCommand = "TEST_AS_TUTTI"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) == "" {
		os.Exit(m.Run())
	}
	main()
}

func self(t *testing.T) string {
	t.Helper()
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func command(t *testing.T, args ...string) (status int, stdout, stderr string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var out, errs bytes.Buffer
	cmd := exec.CommandContext(ctx, self(t), args...)
	cmd.Env = append(os.Environ(), asCommand+"=1", "GORACE=atexit_sleep_ms=0")
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return cmd.ProcessState.ExitCode(), out.String(), errs.String()
}

func TestFlagsAfterTheProgramAreItsOwn(t *testing.T) {
	status, stdout, stderr := command(t, "run", "-n", "1", "--tag-output", "-x", "A=1,2",
		"sh", "-c", `echo "$A" "$@"; exit 3`, "sh", "-n", "5", "--help")
	if status != 3 || stdout != "[0] 1,2 -n 5 --help\n" || stderr != "tutti: rank 0 exited with status 3\n" {
		t.Errorf("got %d, %q, %q", status, stdout, stderr)
	}
}

func TestDryRunStartsNothing(t *testing.T) {
	host, _ := os.Hostname()
	status, stdout, stderr := command(t, "run", "-n", "2", "--dry-run", "echo", "started")
	if status != 0 || stdout != fmt.Sprintf("0 %s\n1 %[1]s\n", host) {
		t.Errorf("got %d, %q, %q", status, stdout, stderr)
	}
}

func TestBadCommandLineGetsOneLine(t *testing.T) {
	for line, want := range map[string]string{
		"run true -n 2":         "give it before the program",
		"run -n 2":              "no program",
		"run -n two true":       `invalid argument "two"`,
		"run -np 2 true":        "there is no -np; write -n",
		"run -hostfile hf true": "no -hostfile; write --hostfile",
		"run --host=a true":     "no --host; write --hosts",
		"bench -H a":            "write --hosts",
		"run -n 2 -N 2 true":    "write --per-node",
		"run --machinefile f x": "write --hostfile",
		"run --oversubscribe x": "leave it out",
		"run --bogus x -np 2":   "unknown flag: --bogus",
		"run -n":                "needs an argument",
		"run -n 2 --bogus true": "see tutti run --help",
		"run -n 0 --dry-run x":  "from 1 to",
		"run --min-ranks 0 x":   "from 1 to",
		"mpi -n 2 ./app":        "mpirun -n 4 tutti mpi",
		"bench -n 0":            "from 1 to",
		"bench --sizes 8,1Q":    `"1Q" is not a size`,
		"bench --sizes 6":       "multiple of 4",
		"bench --sizes 1000T":   "smaller sizes",
		"bench --format xml":    "use table, csv, json",
		"bench sum":             "choose from",
	} {
		status, stdout, stderr := command(t, strings.Fields(line)...)
		if status != 2 || stdout != "" || !strings.Contains(stderr, want) || strings.Count(stderr, "\n") != 1 {
			t.Errorf("%s: got %d, %q, %q; want %q", line, status, stdout, stderr, want)
		}
	}
}

func TestMPIFindsAProgramInTheCurrentDirectory(t *testing.T) {
	program, err := os.ReadFile(self(t))
	t.Chdir(t.TempDir())
	err = errors.Join(err, os.Mkdir("bin", 0o700), os.Mkdir("lib", 0o700), os.WriteFile("bin/tutti", program, 0o700),
		os.WriteFile("lib/libtutti-mpi.so", nil, 0o600), os.WriteFile("app", []byte("#!/bin/sh\necho $PATH"), 0o700))
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "bin/tutti", "mpi", "app")
	cmd.Env = []string{asCommand + "=1", "PATH=/nowhere"}
	if out, err := cmd.Output(); err != nil || string(out) != "/nowhere\n" {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestShellsAreOfferedValues(t *testing.T) {
	for line, want := range map[string]string{
		"bench allr":                     "allreduce allreduce_init",
		"bench bcast ping":               "pingpong",
		"tune bc":                        "bcast",
		"bench show --format m":          "markdown",
		"doctor --format j":              "json",
		"bench --method l":               "loop",
		"bench --types int8,bf":          "int8,bfloat16",
		"bench --reductions bx":          "bxor",
		"bench --algorithm bcast=knomia": "bcast=knomial",
		"run --bind n":                   "none",
		"rules show --op ex":             "exscan",
	} {
		if got := succeed(t, strings.Fields("__complete "+line)...); got != want+" :4" {
			t.Errorf("%s: got %q, want %s", line, got, want)
		}
	}
}
