package compare

import (
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/tutti/tutti/cmd/tutti/internal/compare/mpilib"
)

//go:embed driver
var sources embed.FS

// driverFor returns the MPI program for a library, which it compiles on first use. It is kept in the user's cache,
// which a cluster's hosts usually share.
func driverFor(ctx context.Context, library mpilib.Library) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no place for the MPI driver: %w; set XDG_CACHE_HOME", err)
	}
	cache = filepath.Join(cache, "tutti", "drivers")
	program := filepath.Join(cache, library.Name()+"-"+fingerprint(library))
	if _, err := os.Stat(program); err == nil {
		return program, nil
	}
	if err := compile(ctx, library, program); err != nil {
		return "", fmt.Errorf("cannot build the MPI driver for %s: %w", library.Launcher, err)
	}
	return program, nil
}

var linkedMPI = regexp.MustCompile(`(?m)^\s*libmpi(?:ch)?\.so\S* => (/.*) \(0x`)

// SharedLibrary returns the path of the MPI library that the set-up's programs load.
func (s Setup) SharedLibrary(ctx context.Context) (string, error) {
	driver, err := driverFor(ctx, s.Library)
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, "ldd", driver)
	cmd.Env = append(withoutPreload(os.Environ()), s.Env...)
	listed, err := cmd.Output()
	if m := linkedMPI.FindSubmatch(listed); m != nil {
		return string(m[1]), nil
	}
	return "", errors.Join(fmt.Errorf("ldd finds no MPI library for %s; set LD_LIBRARY_PATH to lead to it", driver), err)
}

func fingerprint(library mpilib.Library) string {
	hash := sha256.New()
	fmt.Fprintln(hash, library)
	_ = fs.WalkDir(sources, ".", func(path string, _ fs.DirEntry, _ error) error {
		text, _ := sources.ReadFile(path) // a directory has none
		hash.Write(text)
		return nil
	})
	return fmt.Sprintf("%.6x", hash.Sum(nil))
}

// compile builds in a directory beside the program, so that comparisons at the same time never see half of one.
func compile(ctx context.Context, library mpilib.Library, program string) error {
	if err := os.MkdirAll(filepath.Dir(program), 0o755); err != nil {
		return err
	}
	work, err := os.MkdirTemp(filepath.Dir(program), "building")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	if err := os.CopyFS(work, sources); err != nil {
		return err
	}
	files, _ := fs.Glob(sources, "driver/*.c") // the pattern is sound
	args := append([]string{"-std=gnu11", "-O2", "-o", "program", "-idirafter", "driver/abi"}, files...)
	cmd, err := library.Compiler(ctx, append(args, "-lrt", "-ldl")...)
	if err != nil {
		return err
	}
	cmd.Dir = work
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w; CC names the C compiler to use%s", cmd.Path, err, quote(out))
	}
	return os.Rename(filepath.Join(work, "program"), program)
}
