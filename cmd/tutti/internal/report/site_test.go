package report

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tutti/tutti/internal/engine/profile"
	"github.com/tutti/tutti/internal/testbed"
)

// compile returns the place of the call in sites.c, and the line that the compiler says it is on.
func compile(t *testing.T, flags string) (place profile.Place, line int) {
	t.Helper()
	testbed.Programs(t, "cc")
	place.Object = filepath.Join(t.TempDir(), "app")
	if out, err := exec.CommandContext(t.Context(), "cc", append(strings.Fields(flags), "-o", place.Object, "testdata/sites.c", "-ldl")...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	out, err := exec.CommandContext(t.Context(), place.Object).Output()
	must(t, err)
	_, err = fmt.Sscan(string(out), &place.Offset, &line)
	must(t, err)
	info, err := os.Stat(place.Object)
	must(t, err)
	place.Modified = info.ModTime().Unix()
	return place, line
}

func TestSiteSaysAllThatTheProgramKnows(t *testing.T) {
	for flags, want := range map[string]string{
		"-g": "solve sites.c:LINE", "-g -O2": "solve sites.c:LINE", "-gdwarf-4 -O2 -no-pie": "solve sites.c:LINE", "-g -O2 -flto": "solve sites.c:LINE",
		"-O0": "solve", "-s": "app+OFFSET",
	} {
		place, line := compile(t, flags)
		want = strings.NewReplacer("LINE", fmt.Sprint(line), "OFFSET", fmt.Sprintf("%#x", place.Offset)).Replace(want)
		if got := newLocator().locate(place).String(); got != want {
			t.Errorf("%s: got %s, want %s", flags, got, want)
		}
	}
}

func TestSiteIgnoresAProgramThatWasRebuilt(t *testing.T) {
	place, _ := compile(t, "-g")
	place.Modified--
	if got, want := newLocator().locate(place).String(), fmt.Sprintf("app+%#x", place.Offset); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	place.Function = "recorded"
	if got := newLocator().locate(place).String(); got != "recorded" {
		t.Errorf("got %s", got)
	}
}

func TestSiteIgnoresWhatIsNoProgram(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(pipe, 0o600))
	for _, object := range []string{pipe, sample} {
		info, err := os.Stat(object)
		must(t, err)
		if got := newLocator().locate(profile.Place{Object: object, Offset: 16, Modified: info.ModTime().Unix()}); got.String() != filepath.Base(object)+"+0x10" {
			t.Errorf("got %s", got)
		}
	}
}
