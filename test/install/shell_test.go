package install

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tutti/tutti/internal/testbed"
)

var checkout, _ = filepath.Abs("../..")

// A shell runs commands in a directory outside the checkout, with no network but loopback.
type shell struct {
	t      *testing.T
	dir    string
	prefix []string // of each command
}

// newShell starts in a copy of testdata, where any user may write.
func newShell(t *testing.T) shell {
	t.Helper()
	testbed.Slow(t)
	if testbed.Race {
		t.Skip("the race detector sees nothing of these programs")
	}
	dir := t.TempDir()
	check(t, os.Chmod(filepath.Dir(dir), 0o755))
	check(t, os.Chmod(dir, 0o777))
	check(t, os.CopyFS(dir, os.DirFS("testdata")))
	return shell{t: t, dir: dir}
}

func (s shell) path(name string) string { return filepath.Join(s.dir, name) }

// with returns the shell with more variables.
func (s shell) with(variables ...string) shell {
	s.prefix = slices.Concat(s.prefix, []string{"env"}, variables)
	return s
}

// asUser returns the shell of an ordinary user, who has nothing in the environment but a home and a path.
func (s shell) asUser(bin string) shell {
	testbed.Programs(s.t, "setpriv")
	id := fmt.Sprint(testbed.Stranger)
	s.prefix = []string{"setpriv", "--reuid", id, "--regid", id, "--clear-groups",
		"env", "-i", "HOME=" + s.dir, "TMPDIR=" + s.dir, "PATH=" + bin + ":/usr/bin:/bin"}
	return s
}

func (s shell) run(command ...string) output {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), 8*time.Minute)
	defer cancel()
	cmd := testbed.Isolated(ctx, s.t, slices.Concat(s.prefix, command)...)
	cmd.Dir, cmd.WaitDelay = s.dir, 5*time.Second
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%v: %v\n%s", command, err, out)
	}
	return output{s.t, strings.TrimSpace(string(out))}
}

func (s shell) script(text string) output {
	s.t.Helper()
	return s.run("bash", "-ec", text)
}

// benches checks that the tutti on the shell's path starts ranks and times them.
func (s shell) benches() {
	s.t.Helper()
	s.run("tutti", "bench", "-n", "2", "--sizes", "8", "--format", "csv", "allreduce").has("allreduce,")
}

type output struct {
	t    *testing.T
	text string
}

func (o output) has(phrases ...string) {
	o.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(o.text, phrase) {
			o.t.Errorf("%q is not in:\n%s", phrase, o.text)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
