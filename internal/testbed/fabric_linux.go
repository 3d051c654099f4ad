package testbed

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

// A Fabric is a transport with something for it to run on.
type Fabric struct {
	Name, Transport string
	Env             []string
	Library         string // the MPI among the tools whose copy of the library to use, if not Debian's
	Mock            string // the file of the library that a mock stands in for
}

// Fabrics are all that a machine without RDMA can offer.
var Fabrics = []Fabric{
	{Name: "rxe", Transport: "verbs"},
	MockVerbs,
	{Name: "ofi_tcp", Transport: "ofi", Env: []string{"FI_PROVIDER=tcp"}},
	{Name: "ofi_shm", Transport: "ofi", Env: []string{"FI_PROVIDER=shm"}},
	{Name: "ofi2_tcp", Transport: "ofi", Env: []string{"FI_PROVIDER=tcp"}, Library: "mpich5"},
	{Name: "psm3", Transport: "ofi", Library: "impi", Env: []string{
		"FI_PROVIDER=psm3", "PSM3_HAL=sockets", "PSM3_DEVICES=self,nic", "PSM3_NIC=veth0", "PSM3_NIC_SPEED=any",
		"PSM3_NIC_LOOPBACK=1",                               // ranks that share an interface may otherwise meet only in its shared memory
		"PSM3_CLOSE_TIMEOUT=1", "PSM3_CLOSE_GRACE_PERIOD=0", // closing waits for peers, which a test closes later
	}},
	{Name: "ucx_tcp", Transport: "ucx", Env: []string{"UCX_TLS=tcp"}, Library: "mpich5"},
	{Name: "ucx_shm", Transport: "ucx", Env: []string{"UCX_TLS=sm"}},
}

// The libraries look for interfaces in /sys, and psm3 scorns loopback. What they leave in /dev/shm goes with the mount.
const furnish = `mount -t sysfs sysfs /sys && mount -t tmpfs shm /dev/shm && ip link add veth0 type veth peer name veth1 &&
ip address add 10.9.0.1/24 dev veth0 && ip link set veth0 up && ip link set veth1 up && exec "$@"`

const onFabric = "TEST_IS_ON_FABRIC"

// OnFabrics runs a subtest on each of the Fabrics. The test program starts again for it, in a network namespace or a
// guest, where the environment leads the library to that fabric.
func OnFabrics(t *testing.T, test func(*testing.T, Fabric)) { On(t, Fabrics, test) }

// Emulated reports whether the fabric is in a guest, where all is slow.
func (f Fabric) Emulated() bool { return f.Name == "rxe" }

// On is OnFabrics for a list of its own.
func On(t *testing.T, fabrics []Fabric, test func(*testing.T, Fabric)) {
	for _, f := range fabrics {
		t.Run(f.Name, func(t *testing.T) {
			if os.Getenv(onFabric) != "" {
				test(t, f)
				return
			}
			if f.Emulated() && (testing.Short() || Race) {
				t.Skip("the guest is slow")
			}
			if Race && slices.Contains([]string{"ofi_shm", "ofi2_tcp", "psm3", "ucx_shm"}, f.Name) {
				t.Skip("its transport runs the same Go code on another fabric")
			}
			self, err := os.Executable()
			if err != nil {
				t.Fatal(err)
			}
			only := "-test.run=^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
			if levels, depth := strings.Split(flag.Lookup("test.run").Value.String(), "/"), strings.Count(t.Name(), "/")+1; len(levels) > depth {
				only += "/" + strings.Join(levels[depth:], "/")
			}
			out, err := f.Run(t, onFabric+"=1", self, only, "-test.short", "-test.v", "-test.timeout=10m")
			if err != nil || !bytes.Contains(out, []byte("--- PASS: "+t.Name()+" ")) {
				t.Fatalf("%v\n%s", err, out)
			}
			t.Logf("%s", out)
		})
	}
}

// IsBuilt reports whether this program has the fabric's transport.
func (f Fabric) IsBuilt() bool {
	build, _ := debug.ReadBuildInfo()
	return slices.ContainsFunc(build.Settings, func(s debug.BuildSetting) bool {
		return s.Key == "-tags" && strings.Contains(s.Value, "tutti_"+f.Transport)
	})
}

// Run runs a command, which may start with variables as for env, and returns all that it prints.
func (f Fabric) Run(t testing.TB, command ...string) ([]byte, error) {
	t.Helper()
	if !f.IsBuilt() {
		Need(t, "the build tag tutti_"+f.Transport, errors.New("make sets it where the header is installed"))
	}
	command = slices.Concat([]string{"env"}, f.Env, command)
	if f.Library != "" {
		lib := filepath.Join(Tool(t, f.Library), "lib")
		if command = slices.Insert(command, 1, "LD_LIBRARY_PATH="+lib); f.Library == "impi" {
			command = slices.Insert(command, 1, "FI_PROVIDER_PATH="+lib)
		}
	}
	if f.Mock != "" {
		command = slices.Insert(command, 1, "LD_LIBRARY_PATH="+f.BuildMock(t))
	}
	if f.Emulated() {
		return inGuest(t, command)
	}
	if f.Transport == "verbs" {
		command = append([]string{"sh", "-c", furnishPorts, "sh"}, command...)
	}
	return Isolated(t.Context(), t, append([]string{"unshare", "--mount", "sh", "-c", furnish, "sh"}, command...)...).CombinedOutput()
}

// inGuest runs a command on this machine's files, under an emulated kernel that has the RDMA device rxe0.
func inGuest(t testing.TB, command []string) ([]byte, error) {
	t.Helper()
	const qemu = "qemu-system-x86_64"
	Programs(t, qemu)
	guest, work := Tool(t, "guest"), t.TempDir()
	script := "exec"
	for _, word := range command {
		script += " '" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	if err := os.WriteFile(filepath.Join(work, "job"), []byte(script), 0o600); err != nil {
		return nil, err
	}
	console, err := exec.CommandContext(t.Context(), qemu, "-cpu", "max,-avx,-avx2", "-smp", "1", "-m", "3G", "-nic", "none",
		"-nographic", "-no-reboot", "-kernel", guest+"/kernel", "-initrd", guest+"/initramfs", "-append", "console=ttyS0 quiet panic=-1 mitigations=off",
		"-virtfs", "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap",
		"-virtfs", "local,path="+work+",mount_tag=work,security_model=none").CombinedOutput()
	out, _ := os.ReadFile(filepath.Join(work, "output")) // without them, the console says why
	status, _ := os.ReadFile(filepath.Join(work, "status"))
	if string(status) != "0\n" {
		err = fmt.Errorf("the guest (%v) gave the status %q, and printed %s", err, status, console) //nolint:errorlint // it may be nil
	}
	return out, err
}
