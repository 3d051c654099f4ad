package hostfile

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/tutti/tutti/internal/textfile"
)

// spell writes hosts in a form that [Parse] reads.
func spell(hosts []Host) string {
	var entries []string
	for _, h := range hosts {
		entry := strings.TrimPrefix(h.User+"@"+h.Name, "@")
		if h.Slots > 0 {
			entry += fmt.Sprint(" ", h.Slots)
		}
		entries = append(entries, entry)
	}
	return strings.Join(entries, ", ")
}

func inUTF16(order binary.ByteOrder, text string) string {
	data, _ := binary.Append(nil, order, utf16.Encode([]rune("\ufeff"+text)))
	return string(data)
}

var spellings = map[string]string{
	"# Open MPI\ncn1 slots=2\ncn2   slots=4 max_slots=8   # big\n\nalice@cn3 slots=1\n": "cn1 2, cn2 4, alice@cn3 1",

	"cn1 2 all.q@cn1 UNDEFINED\ncn2.org 4 long.q@cn2.org 0,0:0,1\ncn1 1 b@cn1 <NULL>\n": "cn1 3, cn2.org 4",

	"# MPICH\ncn1:2\ncn2 : 4 # big\n\ncn3 user=bob\n":       "cn1 2, cn2 4, bob@cn3",
	"cn1\ncn2\nCN1\ncn2\ncn2:2\ncn3\n":                      "cn1 2, cn2 4, cn3",
	"\ufeffcn1\tSlots=2\r\ncn2 slots = 4 \r\n\r\ncn3 cpu=1": "cn1 2, cn2 4, cn3 1",
	"cn1\u00a02\rcn2 max-slots=4 // gro\xdf\r":              "cn1 2, cn2 4",
	"head slots=0\ncn1.example.org.\n10.0.0.1:2,ib_2\n":     "cn1.example.org., 10.0.0.1 2, ib_2",
	"fd00::1\n[fd00::2]:4\nme@fd00::3 slots=2\n[::1]":       "fd00::1, fd00::2 4, me@fd00::3 2, ::1",
	inUTF16(binary.LittleEndian, "cn1:2\r\ncn2\r\n"):        "cn1 2, cn2",
	inUTF16(binary.BigEndian, "cn1:2\r\ncn2\r\n"):           "cn1 2, cn2",
}

func TestFilesAreReadAsPeopleTypeThem(t *testing.T) {
	path := filepath.Join(t.TempDir(), "hosts")
	for text, want := range spellings {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		if hosts, err := Read(path); err != nil || spell(hosts) != want {
			t.Errorf("%q: got %q, %v; want %q", text, spell(hosts), err, want)
		}
	}
}

func TestSamplesOfEachLauncherMeanTheSameSlots(t *testing.T) {
	for name, last := range map[string]string{"openmpi": "alice@cn3 1", "mpich": "cn3", "pbs": "cn3", "windows": "cn3 1"} {
		if hosts, err := Read("testdata/hosts-" + name + ".txt"); err != nil || spell(hosts) != "cn1 2, cn2 4, "+last {
			t.Errorf("%s: got %q, %v", name, spell(hosts), err)
		}
	}
}

func TestListsAreReadAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]string{
		"a,b:4":                            "a, b 4",
		"  a, a ,b,":                       "a 2, b",
		"cn[1-2]":                          "cn1, cn2",
		"me@cn[08-09,11]:4,b,10.0.0.[1,2]": "me@cn08 4, me@cn09 4, me@cn11 4, b, 10.0.0.1, 10.0.0.2",
		"a\nb\n":                           "a, b",
		"me@[fd00::1]:2,::1:2":             "me@fd00::1 2, ::1:2",
	} {
		if hosts, err := Parse(text); err != nil || spell(hosts) != want {
			t.Errorf("%q: got %q, %v; want %q", text, spell(hosts), err, want)
		}
	}
}

func TestMistakesGetPlaceAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"cn1\r\n\r\ncn2 slots=four": `f:3: "four" is not a number of slots for cn2`,
		"cn1:-1":                    `f:1: "-1" is not a number`,
		"cn1:":                      `f:1: "" is not a number`,
		"cn1 99999999999999999999":  "over the limit of 1048575",
		"cn1 slots=2000000000":      "f:1: 2000000000 slots for cn1 are over the limit of 1048575",
		"cn1:2 slots=3":             "both 2 and 3 slots",
		"cn1 slots=4 max_slots=2":   "max_slots is 2",
		"cn1 cn2":                   `"cn2" after cn1`,
		"cn1,4":                     `"4" is not a host's name`,
		"slots=4":                   `"slots=4" is not a host's name`,
		"cn[4-1]":                   "do not hold ranges",
		"cn[1-4":                    "is not a host's name",
		"-o[1-2]":                   "is not a host's name",
		"a[1-60000]\nb[1-60000]":    "f:2: the ranges name over",
		"-oPort=1":                  "is not a host's name",
		"-l@cn1":                    "is not a user's name",
		"cn1 slost=4":               `unknown setting "slost"`,
		"cn1 port=2222":             "~/.ssh/config",
		"cn1:2 ifhn=cn1-ib":         "TUTTI_NET",
		"a@cn1\nb@cn1":              "f:2: cn1 is listed for both a and b",
		"# cn1\n":                   "f has no host",
		"c\x00n\x001\x00":           "f is not text",
	} {
		if hosts, err := parseSaved([]byte(text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %q, %v; want %q", text, spell(hosts), err, want)
		}
	}
}

func TestASmallFileTakesLittleMemoryAndGetsAShortMessage(t *testing.T) {
	letters := strings.Repeat("a", 200)
	for text, want := range map[string]string{
		letters + "[1-1000000]" + strings.Repeat("[1]", 40):      "over 100000 hosts",
		"a[1-99999]" + strings.Repeat("[000000001]", 200):        "over 253 characters",
		"a" + strings.Repeat("[1-999999999]", 200):               "over 100000 hosts",
		"a[" + strings.Repeat("1,", 1000) + "1] slots=2 slots=3": "both 2 and 3 slots",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := parseSaved([]byte(text))
		runtime.ReadMemStats(&after)
		if said, took := fmt.Sprint(err), after.TotalAlloc-before.TotalAlloc; !strings.Contains(said, want) || len(said) > 160 || took > 16<<20 {
			t.Errorf("%.40q took %d bytes, and got %q; want %q", text, took, said, want)
		}
	}
}

func TestWrongPathIsNamed(t *testing.T) {
	dir := t.TempDir()
	for path, want := range map[string]string{dir + "/none": "no such file", dir: "is a directory", "/dev/zero": "over 4 MiB"} {
		if _, err := Read(path); !strings.Contains(fmt.Sprint(err), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}

func FuzzFile(f *testing.F) {
	for text := range spellings {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		hosts, err := parseSaved(data)
		if err != nil {
			return
		}
		for _, h := range hosts {
			if h.Name[0] == '-' || strings.HasPrefix(h.User, "-") || strings.ContainsAny(h.Name+h.User, " \t\n;&|$`'\"\\<>()*?") {
				t.Errorf("%+v is unfit for a command line", h)
			}
			if h.Slots >= 1<<20 {
				return // a sum that no single entry may give
			}
		}
		if again, err := Parse(spell(hosts)); err != nil || !slices.Equal(again, hosts) {
			t.Errorf("%+v is read back as %+v, %v", hosts, again, err)
		}
	})
}

func parseSaved(data []byte) ([]Host, error) {
	text, err := textfile.Decode("f", data)
	if err != nil {
		return nil, err
	}
	return parseFile("f", text)
}
