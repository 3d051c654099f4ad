package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Build compiles a main package, and returns the path of a program that lasts as long as the test.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "program")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", program, pkg).CombinedOutput(); err != nil {
		t.Fatalf("go build %s: %v\n%s", pkg, err, out)
	}
	return program
}

// TuttiRun returns the command `tutti run -n ranks argv...`, with the environment of [Environ].
func TuttiRun(t testing.TB, ranks int, argv ...string) *exec.Cmd {
	t.Helper()
	tutti := Build(t, "github.com/tutti/tutti/cmd/tutti")
	cmd := exec.CommandContext(t.Context(), tutti, append([]string{"run", "-n", strconv.Itoa(ranks)}, argv...)...)
	cmd.Env = Environ()
	return cmd
}

// Environ returns the environment for a process that a test starts. It has none of the developer's Tutti settings,
// and spares a program that has the race detector its second of sleep at exit.
func Environ() []string {
	environ := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "TUTTI_") })
	return append(environ, "GORACE=atexit_sleep_ms=0")
}

// Programs needs commands to be on PATH.
func Programs(t testing.TB, names ...string) {
	t.Helper()
	for _, name := range names {
		_, err := exec.LookPath(name)
		Need(t, name, err)
	}
}
