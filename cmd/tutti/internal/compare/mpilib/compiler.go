package mpilib

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Compiler returns the command that compiles and links C against the library. It is the library's mpicc or, for a
// runtime with MPICH's ABI that has none, the plain compiler; args must then lead it to an mpi.h.
func (l Library) Compiler(ctx context.Context, args ...string) (*exec.Cmd, error) {
	cc := cmp.Or(os.Getenv("CC"), "cc")
	// Debian's plain name may belong to another library than its mpiexec does.
	debian := map[Family]string{OpenMPI: "mpicc.openmpi", MPICH: "mpicc.mpich"}[l.Family]
	for _, name := range []string{cmp.Or(debian, "mpicc"), "mpicc"} {
		if wrapper, err := exec.LookPath(filepath.Join(filepath.Dir(l.Launcher), name)); err == nil {
			// Not every wrapper records where its library is.
			cmd := exec.CommandContext(ctx, wrapper, append(args, "-Wl,-rpath,"+filepath.Join(l.Prefix(), "lib"))...)
			// The compiler that a wrapper was made with is often not installed.
			cmd.Env = append([]string{"OMPI_CC=" + cc, "MPICH_CC=" + cc, "I_MPI_CC=" + cc}, os.Environ()...)
			return cmd, nil
		}
	}
	for _, dir := range []string{"lib", "lib/release", "lib64"} {
		dir = filepath.Join(l.Prefix(), dir)
		library := filepath.Join(dir, "libmpi.so.12")
		if _, err := os.Stat(library); err == nil && l.Family != OpenMPI {
			return exec.CommandContext(ctx, cc, append(args, library, "-Wl,-rpath,"+dir, "-Wl,--allow-shlib-undefined")...), nil
		}
	}
	return nil, fmt.Errorf("%s has no mpicc; install the development files of %s", filepath.Dir(l.Launcher), l.Family)
}
