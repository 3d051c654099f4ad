package launch

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const preloadName = "libtutti-mpi.so"

// Preloaded replaces this process by a command, with Tutti's MPI library ahead of whatever else environ preloads.
// It returns only if that fails, with the status to exit with. A command that is built with cgo has by then tried the
// same steps in C.
func Preloaded(command, environ []string) (status int, err error) {
	library, err := FindPreload()
	if err != nil {
		return statusFailed, err
	}
	path, status, err := findProgram(command, slices.Concat(environ, []string{"PATH=."})) // as mpirun does
	if err != nil {
		return status, err
	}
	const variable = "LD_PRELOAD="
	if i := slices.IndexFunc(environ, func(entry string) bool { return strings.HasPrefix(entry, variable) }); i < 0 {
		environ = append(environ, variable+library)
	} else {
		environ[i] = variable + library + ":" + environ[i][len(variable):]
	}
	return statusCannotRun, fmt.Errorf("cannot run %s: %w", command[0], syscall.Exec(path, command, environ))
}

// FindPreload returns the library that [Preloaded] loads. It looks in the lib directory beside the one that holds this program.
func FindPreload() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("cannot find this program's own place: %w", err)
	}
	library := filepath.Join(filepath.Dir(self), "..", "lib", preloadName)
	if _, err := os.Stat(library); err != nil {
		return "", fmt.Errorf("%s is missing; run `make` in Tutti's source, with a C compiler, and use build/bin/tutti", library)
	}
	if strings.ContainsAny(library, ": ") {
		return "", fmt.Errorf("LD_PRELOAD cannot name %q, which has a space or a colon; move Tutti", library)
	}
	return library, nil
}
