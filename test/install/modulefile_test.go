package install

import (
	"os"
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/testbed"
)

func TestTheModuleTurnsTuttiOnAndOff(t *testing.T) {
	const modules = "/usr/share/modules/init/bash"
	s := newShell(t)
	_, err := os.Stat(modules)
	testbed.Need(t, "environment-modules", err)
	s.runMake(`install PREFIX="$PWD/prefix"`)
	s.script("mkdir site copied; ln -s ../prefix/share/modulefiles/tutti site; cp -r prefix/share/modulefiles/tutti copied")
	user, start := s.asUser("/nowhere"), ". "+modules+"; module use $PWD/site; "

	for _, mpi := range []testbed.MPI{testbed.OpenMPI4, testbed.MPICH4} {
		user.run(append([]string{"cc", "-o", "app", "app.c"}, mpi.CFlags(t)...)...)
		user.with("TUTTI_STATS=1").script(start+"module load tutti; "+strings.Join(mpi.Launcher(t, 2), " ")+" ./app").
			has("sum 3", "allreduce served=1 passed=0", s.path("prefix/lib/libtutti-mpi.so"))
	}

	// Other programs, Go's among them, run as before and load no engine.
	user.script(start + "module load tutti; tutti bench -n 2 --sizes 8 --format csv allreduce").has("allreduce,")
	user.script(start + "module load tutti; grep -q libtutti-mpi /proc/self/maps; ! grep libtutti-engine /proc/self/maps")

	user.with("LD_PRELOAD=libm.so.6").script(start+`module load tutti; echo "$LD_PRELOAD"; module unload tutti; echo "[$LD_PRELOAD $PATH]"`).
		has("libtutti-mpi.so:libm.so.6", "[libm.so.6 /nowhere:/usr/bin:/bin]")
	user.script(start+`module use $PWD/copied; module load tutti || echo "[$LD_PRELOAD]"`).has("do not copy it", "[]")
	user.script("cp -r prefix 'a b'; "+start+`module use "$PWD/a b/share/modulefiles"; module load tutti || echo "[$LD_PRELOAD]"`).has("a space or a colon", "[]")
}
