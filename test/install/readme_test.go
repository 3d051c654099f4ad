package install

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/tutti/tutti/internal/testbed"
)

// This test is here since it runs make in the checkout, as the others do, and they take turns.
func TestTheReadmesCommandsWork(t *testing.T) {
	s := newShell(t)
	s.dir = checkout
	testbed.Programs(t, "make", "cc", "mpicc", "mpirun")
	readme, err := os.ReadFile(filepath.Join(checkout, "README.md"))
	check(t, err)
	script := ""
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(readme, -1) {
		script += string(block[1])
	}
	script = regexp.MustCompile(`(?m)^make test\b.*`).ReplaceAllString(script, "") // which is what runs this

	// Either of Debian's libraries may be mpirun. These let it run as root, on any number of cores, with only loopback.
	s.with("OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "OMPI_MCA_rmaps_base_oversubscribe=1",
		"OMPI_MCA_oob_tcp_if_include=lo", "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader", "UCX_TLS=sm,self").
		script(script).has("bcast", "[4 6]\n[4 6]\n[4 6]\n[4 6]", "pi is about 3.14159", "tutti: allreduce served=1 passed=0")
}
