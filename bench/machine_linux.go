package bench

import (
	"bufio"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/kernel"
)

// nanotime reads CLOCK_MONOTONIC without a system call. Package time gives the same clock only relative to the start
// of the process, which ranks cannot compare.
//
//go:linkname nanotime runtime.nanotime
func nanotime() int64

func yieldCPU() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }

// sleepAsIfComputing keeps its P, so that Go's scheduler does what it would beside a goroutine that computes.
func sleepAsIfComputing(d time.Duration) {
	rest := unix.NsecToTimespec(int64(d))
	for err := unix.EINTR; err == unix.EINTR; {
		_, _, err = unix.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&rest)), uintptr(unsafe.Pointer(&rest)), 0)
	}
}

// machineMemory is the total and not what is free, so that all ranks agree on whether a size fits.
func machineMemory() float64 {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return math.Inf(1)
	}
	return float64(info.Totalram) * float64(info.Unit)
}

var thisMachine = sync.OnceValue(func() Machine {
	var name unix.Utsname
	_ = unix.Uname(&name) // it fails only for a bad address
	return Machine{
		Host: unix.ByteSliceToString(name.Nodename[:]), CPU: cpuName(), CPUs: onlineCPUs(),
		System:  "Linux " + unix.ByteSliceToString(name.Release[:]) + " " + runtime.GOARCH,
		Kernels: kernel.Level(), Tutti: ownVersion(),
	}
})

// onlineCPUs counts those of the machine, since a rank is usually bound to a few.
func onlineCPUs() int {
	stat, _ := os.ReadFile("/proc/stat")
	return max(runtime.NumCPU(), strings.Count(string(stat), "\ncpu"))
}

// ownVersion adds the commit, where Go has named the module for one: v0.0.0-20260102030405-0123456789ab.
func ownVersion() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(build.Deps, &build.Main) {
			if parts := strings.Split(module.Version, "-"); module.Path == "github.com/tutti/tutti" && len(parts) > 2 {
				return config.Version() + " (commit " + parts[len(parts)-1] + ")"
			}
		}
	}
	return config.Version()
}

// cpuName falls back on the architecture: most arm64 kernels give no name.
func cpuName() string {
	file, err := os.Open("/proc/cpuinfo")
	if err != nil {
		return runtime.GOARCH
	}
	defer file.Close()
	for lines := bufio.NewScanner(file); lines.Scan(); {
		if key, value, _ := strings.Cut(lines.Text(), ":"); strings.TrimSpace(key) == "model name" {
			return strings.TrimSpace(value)
		}
	}
	return runtime.GOARCH
}
