package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tutti/tutti/cmd/tutti/internal/compare/mpilib"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/textfile"
)

// A Setup is an MPI library, and a way to start it.
type Setup struct {
	Name    string
	Library mpilib.Library
	Env     []string // NAME=value, for the launcher
	Flags   []string // for the launcher
	Wrapper []string // goes before each rank's program

	// With neither of these, the ranks run on this machine as one node.
	Nodes int                               // pretend nodes, which only Tutti heeds
	Hosts func(ranks int) ([]string, error) // the host of each rank
}

// Installed returns the plain set-up of each library whose launcher is on PATH.
func Installed(ctx context.Context) (setups []Setup, err error) {
	for _, library := range mpilib.Find(ctx) {
		if library.Family != "" {
			setups = append(setups, Setup{Name: library.Name(), Library: library})
		}
	}
	if len(setups) == 0 {
		err = errors.New("PATH has no mpiexec of Open MPI, MPICH or Intel MPI; load one's module, or give the path of its mpiexec")
	}
	return setups, err
}

var (
	assignment = regexp.MustCompile(`^[A-Za-z_]\w*=`)
	word       = regexp.MustCompile(`(?:[^\s'"]|'[^']*'|"[^"]*")+`)
	comment    = regexp.MustCompile(`(^|\s)#.*`)
	quoted     = regexp.MustCompile(`'([^']*)'|"([^"]*)"`)
)

// ParseSetup reads "[NAME:] [VARIABLE=value...] MPIEXEC [FLAG...]", and asks that launcher what it is.
func ParseSetup(ctx context.Context, text string) (Setup, error) {
	s, launcher, err := splitSetup(text)
	if err != nil {
		return s, err
	}
	if rest, inHome := strings.CutPrefix(launcher, "~/"); inHome {
		launcher = filepath.Join(os.Getenv("HOME"), rest)
	}
	path, err := exec.LookPath(launcher)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return s, fmt.Errorf("cannot run %.200s (%w); give the path of an mpiexec", launcher, cmp.Or(errors.Unwrap(err), err))
	}
	if s.Library = mpilib.Ask(ctx, path); s.Library.Family == "" {
		return s, fmt.Errorf("%s --version names none of Open MPI, MPICH and Intel MPI; give the mpiexec of one", path)
	}
	s.Name = cmp.Or(s.Name, s.Library.Name())
	return s, nil
}

// mostSetups bounds the launchers that a file can have started.
const mostSetups = 64

// ReadSetups reads a file of at most 1 MiB that has a set-up on each line. A # starts a comment.
func ReadSetups(ctx context.Context, path string) (setups []Setup, err error) {
	text, err := textfile.Read(path, "file of set-ups", 1<<20)
	if err != nil {
		return nil, err
	}
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(comment.ReplaceAllString(line, "")); line == "" {
			continue
		}
		if len(setups) == mostSetups {
			return nil, fmt.Errorf("%s has over %d set-ups; race fewer at a time", path, mostSetups)
		}
		s, err := ParseSetup(ctx, line)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
		setups = append(setups, s)
	}
	if len(setups) == 0 {
		err = fmt.Errorf("%s has no set-up; write one on a line, as in: plain: mpiexec", path)
	}
	return setups, err
}

func splitSetup(text string) (s Setup, launcher string, err error) {
	if strings.TrimSpace(word.ReplaceAllString(text, "")) != "" {
		return s, "", errors.New("a quote is not closed")
	}
	words := word.FindAllString(text, -1)
	for i := range words {
		words[i] = quoted.ReplaceAllString(words[i], "$1$2")
	}
	if len(words) > 0 && strings.HasSuffix(words[0], ":") {
		s.Name, words = strings.TrimSuffix(words[0], ":"), words[1:]
	}
	n := slices.IndexFunc(words, func(w string) bool { return !assignment.MatchString(w) })
	if n < 0 {
		return s, "", errors.New("the launcher is missing; write [NAME:] [VARIABLE=value...] MPIEXEC [FLAG...]")
	}
	s.Env, s.Flags = words[:n], words[n+1:]
	if s.has("-n", "-np") {
		return s, "", errors.New("the race sets the number of ranks; give -n to tutti, and not to the launcher")
	}
	return s, words[n], nil
}

// Underneath returns the set-up with Tutti under the library. Tutti is the path of the command.
func (s Setup) Underneath(tutti string) Setup {
	s.Name, s.Wrapper = s.Name+"+tutti", []string{tutti, "mpi"}
	return s
}

// String describes the set-up for a saved file, which must not hold a job's secrets.
func (s Setup) String() string {
	words := slices.Concat(s.Env, []string{s.Library.Launcher}, s.Flags, s.Wrapper)
	for _, setting := range config.Table {
		if i := slices.Index(words, setting.Name); setting.OfLauncher && i >= 0 { // as in -genv NAME value
			words = slices.Delete(words, i, min(i+2, len(words)))
		}
		words = slices.DeleteFunc(words, func(w string) bool { return setting.OfLauncher && strings.Contains(w, setting.Name) })
	}
	return fmt.Sprintf("%s %s: %s", s.Library.Family, s.Library.Version, strings.Join(words, " "))
}

func (s Setup) has(flags ...string) bool {
	return slices.ContainsFunc(s.Flags, func(flag string) bool {
		name, _, _ := strings.Cut(flag, "=")
		return slices.Contains(flags, "-"+strings.TrimLeft(name, "-"))
	})
}
