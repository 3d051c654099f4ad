package report

import (
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"
)

const sample = "testdata/version1.json"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contents(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func save(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "p.json")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestBadFileGetsItsCauseAndCure(t *testing.T) {
	good, huge := contents(t, sample), save(t, "{")
	must(t, os.Truncate(huge, 1<<36))
	edited := func(from, to string) string { return save(t, strings.Replace(good, from, to, 1)) }
	for path, want := range map[string]string{
		"missing.json":                                  "no such file",
		t.TempDir():                                     "is a directory",
		huge:                                            "over 64 MiB",
		save(t, " \n"):                                  "is empty",
		save(t, good[:len(good)/2]):                     "cut short",
		save(t, "tutti rules 1\n"):                      "is not a profile",
		save(t, `{"version": "1.0.0"}`):                 "is not a profile",
		save(t, `{"version": 1}`):                       "is not a profile",
		save(t, `{"profiles": []}`):                     "is a summary",
		save(t, `{"version":2,"ranks":7}`):              "use a newer tutti",
		save(t, `{"version":1,"collectives":[]}`):       "has no ranks",
		"../compare/results/testdata/version1.json":     "tutti bench show",
		edited(`"seconds": 10`, `"seconds": "ten"`):     "p.json:9: ranks.seconds cannot be string",
		edited(`"seconds": 10`, `"seconds": -10`):       "rank 0 has a negative time",
		edited(`"seconds": 10`, `"seconds": 1e300`):     "no job takes",
		edited(`"io": 0.5`, `"io": -0.5`):               "rank 0 has a negative time",
		edited(`"calls": 400000`, `"calls": -1`):        "negative number of calls",
		edited(`"bytes": 8`, `"bytes": -8`):             "negative length",
		edited(`"ranks": 4`, `"ranks": 5`):              "5 ranks in a job of 4",
		edited(`"waiting": 9.2`, `"waiting": 13`):       "waits for 13 s out of 12 s",
		edited(`"rank": 2`, `"rank": 4`):                "late rank 4, but the job's ranks are 0 to 3",
		edited(`"rank": 2`, `"rank": -1`):               "late rank -1",
		edited(`2026-12-29T12:00:00Z`, `last Thursday`): "undo the edit",
	} {
		if _, err := Read(path); !strings.Contains(fmt.Sprint(err), want) || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), "; ") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFileSavedByWindowsReadsTheSame(t *testing.T) {
	want, err := Read(sample)
	must(t, err)
	text := "\ufeff" + strings.ReplaceAll(contents(t, sample), "\n", "\r\n")
	wide, err := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(text)))
	must(t, err)
	for _, saved := range []string{text, string(wide)} {
		if got, err := Read(save(t, saved)); !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, %v", got, err)
		}
	}
}

func FuzzWhateverReadsCanBeShown(f *testing.F) {
	f.Add(contents(f, sample))
	f.Add(`{"version":1,"ranks":[{}],"collectives":[{"name":"x","sites":[{}],"late":[{}]}]}`)
	f.Add(`{"version":1,"ranks":[{}],"collectives":null}`)
	f.Fuzz(func(t *testing.T, text string) {
		p, err := parse("f", text)
		if err != nil {
			return
		}
		s := summarize("f", p)
		for _, r := range []*Report{{Profiles: []*Summary{s}}, {Profiles: []*Summary{s, s}, Comparison: compare(s, s)}} {
			must(t, r.WriteText(io.Discard))
			must(t, r.WriteJSON(io.Discard))
			must(t, r.WriteHTML(io.Discard))
		}
	})
}
