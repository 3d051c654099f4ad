package install

import (
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tutti/tutti/internal/testbed"
)

// runMake has a strict umask, which must not keep other users from what is installed.
func (s shell) runMake(arguments string) {
	s.t.Helper()
	testbed.Programs(s.t, "make", "cc")
	s.run("make", "-C", checkout)
	s.with("CHECKOUT=" + checkout).script(`umask 077; make -C "$CHECKOUT" ` + arguments)
}

func TestMakeInstallHonoursPrefixAndDestdir(t *testing.T) {
	s := newShell(t)
	s.runMake(`install DESTDIR="$PWD/staged" PREFIX=/opt/tutti`)
	s.works(s.path("staged/opt/tutti"))
}

func TestTheTarballWorksWhereverItIsPut(t *testing.T) {
	s := newShell(t)
	s.runMake(`tarball DIST="$PWD"`)
	s.script("tar -xf tutti-*.tar.gz; mv tutti-*/ moved")
	s.works(s.path("moved"))
}

func TestTheDebianPackageWorks(t *testing.T) {
	s := newShell(t)
	testbed.Programs(t, "dpkg-deb")
	s.runMake(`deb DIST="$PWD"`)
	s.script("dpkg-deb --field tutti_*.deb").has("Package: tutti\n", "Depends: libc6 (>= 2.")
	s.script("dpkg-deb --extract tutti_*.deb root")
	s.works(s.path("root/usr"))
}

// works uses every part of an installation, as an ordinary user.
func (s shell) works(prefix string) {
	t, user := s.t, s.asUser(filepath.Join(prefix, "bin"))
	testbed.Programs(t, "git", "man", "pkg-config", "cmake")

	user.benches()
	for _, mpi := range []testbed.MPI{testbed.OpenMPI4, testbed.MPICH4} {
		user.run(slices.Concat([]string{"cc", "-Wall", "-Wextra", "-Werror", "-o", "app", "app.c"}, mpi.CFlags(t))...)
		user.with("TUTTI_STATS=1").run(append(mpi.Launcher(t, 2), "tutti", "mpi", "./app")...).
			has("sum 3", "allreduce served=1 passed=0", prefix+"/lib/libtutti-mpi.so", prefix+"/lib/tutti/libtutti-engine.so")
	}

	user.with("PKG_CONFIG_PATH="+prefix+"/lib/pkgconfig", "LD_LIBRARY_PATH="+prefix+"/lib").
		script("cc -o by-pc runtime/runtime.c $(pkg-config --cflags --libs 'tutti >= 0.1'); tutti run -n 2 ./by-pc").has("sum 3")
	user.with("CMAKE_PREFIX_PATH=" + prefix).
		script("cmake -S runtime -B by-cmake; cmake --build by-cmake; tutti run -n 2 by-cmake/runtime").has("sum 3")

	user.run("man", "tutti").has("tutti bench", "--sizes", "TUTTI_TRANSPORT")
	user.with("PREFIX=" + prefix).script(`. "$PREFIX/share/bash-completion/completions/tutti"; complete -p tutti`).has("-F")

	commit, err := exec.CommandContext(t.Context(), "git", "rev-parse", "--short", "HEAD").Output()
	testbed.Need(t, "a git checkout", err)
	user.run("tutti", "version").has(string(commit[:7]), prefix+"/lib/libtutti-mpi.so")
}
