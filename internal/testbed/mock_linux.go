package testbed

import (
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

//go:embed testdata/mock
var mockSources embed.FS

// Mocks are fabrics whose libraries can fail any call. The head of each file in testdata/mock says how.
var Mocks = []Fabric{
	MockVerbs,
	{Name: "mock_ofi", Transport: "ofi", Env: []string{"FI_PROVIDER=tcp"}, Mock: "libfabric.so.1"},
	{Name: "mock_ucx", Transport: "ucx", Env: []string{"UCX_TLS=sm"}, Mock: "libucp.so.0"},
}

// MockVerbs needs no device, and no real library.
var MockVerbs = Fabric{Name: "mock_verbs", Transport: "verbs", Mock: "libibverbs.so.1"}

// furnishPorts has sysfs list the InfiniBand devices mock0 and mock1.
const furnishPorts = `mount -t tmpfs class /sys/class && for i in 0 1; do
	port=/sys/class/infiniband/mock$i/ports/1
	mkdir -p $port/gids $port/pkeys && echo "4: ACTIVE" >$port/state && echo InfiniBand >$port/link_layer &&
	echo "200 Gb/sec" >$port/rate && echo 0xffff >$port/pkeys/0 && echo fe80::1:$i >$port/gids/0
done && exec "$@"`

// MockPorts shows the devices of [MockVerbs] to the processes that the calling goroutine starts, which must be the test's.
func MockPorts(t testing.TB) {
	t.Helper()
	Tmpfs(t, 1<<20, "/sys/class")
	if out, err := exec.CommandContext(t.Context(), "sh", "-c", furnishPorts, "sh", "true").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

// BuildMock returns a directory that holds the fabric's mock library.
func (f Fabric) BuildMock(t testing.TB) string {
	t.Helper()
	Programs(t, "cc")
	dir := t.TempDir()
	wrapped, err := exec.CommandContext(t.Context(), "cc", "-print-file-name="+f.Mock).Output()
	if err == nil {
		err = os.CopyFS(dir, mockSources)
	}
	if err != nil {
		t.Fatal(err)
	}
	if out, err := exec.CommandContext(t.Context(), "cc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror",
		"-Wno-unused-parameter", fmt.Sprintf("-DWRAPPED=%q", strings.TrimSpace(string(wrapped))), "-o", filepath.Join(dir, f.Mock),
		filepath.Join(dir, "testdata/mock", f.Transport+".c"), "-ldl").CombinedOutput(); err != nil {
		t.Fatalf("cc: %v\n%s", err, out)
	}
	return dir
}
