package launch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

var errNoProgram = errors.New("no program to run; name one after the flags, as in: tutti run -n 4 ./prog")

// findProgram returns the file that a shell would run for command, or else the status that it would give.
func findProgram(command, environ []string) (path string, status int, err error) {
	if len(command) == 0 || command[0] == "" {
		return "", statusBadJob, errNoProgram
	}
	name := command[0]
	for _, path := range candidates(name, environ) {
		if _, err := exec.LookPath(path); err == nil {
			return path, 0, nil
		}
	}
	info, statErr := os.Stat(name)
	isFile, searched := statErr == nil && !info.IsDir(), !strings.Contains(name, "/")
	switch {
	case strings.HasSuffix(name, ".go"):
		return "", statusNotFound, fmt.Errorf("%s is source code; build it first, as with: go build -o prog %[1]s, and run ./prog", name)
	case searched && isFile:
		return "", statusNotFound, fmt.Errorf("%s is not in PATH; write ./%[1]s for the file in this directory", name)
	case searched:
		return "", statusNotFound, fmt.Errorf("%s is not in PATH; check the name, or give the program's path", name)
	case errors.Is(statErr, fs.ErrNotExist):
		return "", statusNotFound, fmt.Errorf("%s does not exist; check the path, or build the program first", name)
	case statErr != nil:
		return "", statusCannotRun, fmt.Errorf("cannot reach %s: %w; check its directories", name, errors.Unwrap(statErr))
	case isFile:
		return "", statusCannotRun, fmt.Errorf("%s is not executable; try chmod +x %[1]s", name)
	default:
		return "", statusCannotRun, fmt.Errorf("%s is a directory; name a program, built first if need be", name)
	}
}

// candidates goes by the PATH that the program will have, which an agent's own is not.
func candidates(name string, environ []string) (paths []string) {
	if strings.Contains(name, "/") {
		return []string{name}
	}
	for _, entry := range environ {
		if list, ok := strings.CutPrefix(entry, "PATH="); ok {
			for _, dir := range filepath.SplitList(list) {
				paths = append(paths, cmp.Or(dir, ".")+"/"+name)
			}
		}
	}
	return paths
}
