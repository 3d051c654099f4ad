package launch

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLinesWrittenInPiecesStayWhole(t *testing.T) {
	t.Parallel()
	job := script(4, `
		i=0; while [ $i -lt 200 ]; do
			printf $TUTTI_RANK; printf $TUTTI_RANK; printf '\n'; i=$((i+1))
		done
		echo done >&2`)
	job.TagOutput = true
	got := run(t, job).sorted()
	want := ""
	for rank := range 4 {
		want += strings.Repeat(fmt.Sprintf("[%d] %[1]d%[1]d\n", rank), 200)
		if !strings.Contains(got.stderr, fmt.Sprintf("[%d] done\n", rank)) {
			t.Errorf("stderr %q lacks rank %d", got.stderr, rank)
		}
	}
	if got.stdout != want {
		t.Errorf("got %q", got.stdout)
	}
}

func TestVeryLongLinesStayWhole(t *testing.T) {
	t.Parallel()
	got := run(t, script(3, `head -c 1000000 /dev/zero | tr '\0' $TUTTI_RANK; echo`)).sorted()
	want := ""
	for _, digit := range []string{"0", "1", "2"} {
		want += strings.Repeat(digit, 1e6) + "\n"
	}
	if got.stdout != want {
		t.Errorf("got %d bytes in %d lines", len(got.stdout), strings.Count(got.stdout, "\n"))
	}
}

func TestLastLineNeedsNoNewline(t *testing.T) {
	t.Parallel()
	job := script(2, `printf end`)
	expect(t, run(t, job), outcome{stdout: "end\nend"})
	job.TagOutput = true
	expect(t, run(t, job).sorted(), outcome{stdout: "[0] end\n[1] end\n"})
	expect(t, run(t, script(1, `printf oops >&2; exit 1`)),
		outcome{status: 1, stderr: "oops\ntutti: rank 0 exited with status 1\n"})
}

func TestBinaryOutputIsUnchanged(t *testing.T) {
	t.Parallel()
	const seed = 1
	data := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	path := filepath.Join(t.TempDir(), "data")
	must(t, os.WriteFile(path, data, 0o644))
	got := run(t, script(2, `if [ $TUTTI_RANK = 1 ]; then cat `+path+`; else echo note >&2; fi`))
	if !bytes.Equal([]byte(got.stdout), data) {
		t.Errorf("seed %d: got %d other bytes", seed, len(got.stdout))
	}
	if got := run(t, script(3, `head -c 100000 /dev/zero`)); got.stdout != string(make([]byte, 300000)) {
		t.Errorf("three ranks' zeros became %d bytes", len(got.stdout))
	}
}

func TestUnansweredPromptDoesNotSilenceOtherRanks(t *testing.T) {
	t.Parallel()
	shown := filepath.Join(t.TempDir(), "shown")
	l := startLauncher(t, 2, `
		if [ $TUTTI_RANK = 0 ]; then printf 'more? '; exec sleep 100; fi
		until [ -e `+shown+` ]; do sleep 0.01; done; echo news`)
	l.await("more? ")
	must(t, os.WriteFile(shown, nil, 0o644))
	l.await("\nnews\n")
}

func TestFullStdioBufferIsNoPrompt(t *testing.T) {
	t.Parallel()
	got := run(t, script(2, `
		if [ $TUTTI_RANK = 1 ]; then sleep 0.2; echo other; touch $DIR/said; exit; fi
		printf %4096s x; until [ -e $DIR/said ]; do sleep 0.01; done; sleep 1.2; echo y`))
	expect(t, got.sorted(), outcome{stdout: fmt.Sprintf("%4096sy\nother\n", "x")})
}

func TestStdoutAndStderrKeepTheirOrderInOneFile(t *testing.T) {
	t.Parallel()
	startLauncher(t, 1, `for i in 1 2 3; do echo out; echo err >&2; done`).await(strings.Repeat("out\nerr\n", 3))
}

func TestReaderThatLeavesEndsTheJobQuietly(t *testing.T) {
	t.Parallel()
	r, w, err := os.Pipe()
	must(t, err)
	defer w.Close()
	r.Close()
	job := script(2, `if [ $TUTTI_RANK = 0 ]; then exec yes; else exec sleep 100; fi`)
	job.Stdout = w
	expect(t, run(t, job), outcome{status: 141})
}

func TestFullDiskFailsTheJob(t *testing.T) {
	t.Parallel()
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skip(err)
	}
	defer full.Close()
	job := script(1, `echo result`)
	job.Stdout = full
	expect(t, run(t, job), outcome{
		status: 1,
		stderr: "tutti: the job's output is incomplete: write /dev/stdout: no space left on device\n",
	})

	const losesOne = `[ $TUTTI_RANK = 1 ] && exit 7; echo result`
	for _, job := range []Job{script(2, losesOne), onHosts(script(2, losesOne))} {
		job.Stdout, job.MinRanks = full, 1
		if got := run(t, job); got.status == 0 || strings.Contains(got.stderr, "succeeded") {
			t.Errorf("with --min-ranks, got %#v", got)
		}
	}
}
