// Package mpilib finds the MPI libraries that are installed, by their launchers.
package mpilib

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A Family is the libraries that share a launcher's flags.
type Family string

// The families.
const (
	OpenMPI  Family = "Open MPI"
	MPICH    Family = "MPICH"
	IntelMPI Family = "Intel MPI"
)

// A Library is one installation.
type Library struct {
	Family   Family // empty if it is none that Tutti knows
	Version  string
	Launcher string // its mpiexec
}

// Name returns a word for the library, such as openmpi-4.1.4.
func (l Library) Name() string {
	return strings.ToLower(strings.ReplaceAll(string(l.Family), " ", "")) + "-" + l.Version
}

// Prefix returns the directory under which the library is installed.
func (l Library) Prefix() string { return filepath.Dir(filepath.Dir(l.Launcher)) }

// banners recognise what `mpiexec --version` prints.
var banners = map[Family]*regexp.Regexp{
	OpenMPI:  regexp.MustCompile(`\((?:Open MPI|OpenRTE)\) (\S+)`),
	MPICH:    regexp.MustCompile(`HYDRA build details:\s+Version:\s+(\S+)`),
	IntelMPI: regexp.MustCompile(`Intel\(R\) MPI Library.*Version (\S+)`),
}

// Find returns the libraries whose launchers are on PATH, in its order.
func Find(ctx context.Context) (found []Library) {
	var seen []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		// Debian's plain name is a link to one of the others, which say more.
		for _, name := range []string{"mpiexec.openmpi", "mpiexec.mpich", "mpiexec"} {
			launcher := filepath.Join(dir, name)
			if file, err := filepath.EvalSymlinks(launcher); err == nil && filepath.IsAbs(dir) && !slices.Contains(seen, file) {
				seen, found = append(seen, file), append(found, Ask(ctx, launcher))
			}
		}
	}
	return found
}

// Ask has a launcher say which library it belongs to.
func Ask(ctx context.Context, launcher string) Library {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, launcher, "--version")
	// Without the variables of the job that this process may be in, which some launchers refuse.
	for _, name := range []string{"PATH", "LD_LIBRARY_PATH", "HOME"} {
		cmd.Env = append(cmd.Env, name+"="+os.Getenv(name))
	}
	cmd.WaitDelay = time.Second
	banner, _ := cmd.CombinedOutput() // one that fails is unknown
	for family, pattern := range banners {
		if m := pattern.FindSubmatch(banner); m != nil {
			return Library{family, string(m[1]), launcher}
		}
	}
	return Library{Launcher: launcher}
}
