package doctor

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/topo"
)

// room says how much more a backing can hold, if it is a file system.
func room(backing string) string {
	dir := map[string]string{"posix": "/dev/shm", "file": os.TempDir()}[backing]
	var fs unix.Statfs_t
	if unix.Statfs(dir, &fs) != nil {
		return ""
	}
	return "; " + dir + " has " + config.FormatSize(int(fs.Bavail)*int(fs.Bsize)) + " free"
}

// memoryLimits describes those that are set.
func memoryLimits() (limits []string) {
	for _, r := range []struct {
		resource int
		name     string
	}{{unix.RLIMIT_AS, "ulimit -v"}, {unix.RLIMIT_FSIZE, "ulimit -f"}} {
		var limit unix.Rlimit
		if unix.Getrlimit(r.resource, &limit) == nil && limit.Cur != unix.RLIM_INFINITY {
			limits = append(limits, r.name+" is "+config.FormatSize(int(limit.Cur)))
		}
	}
	if left, bound := topo.MemoryLeft(); bound != "the machine" {
		limits = append(limits, bound+" has "+config.FormatSize(left)+" of memory left")
	}
	return limits
}

func lockedMemory() (limit string, limited bool) {
	var r unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_MEMLOCK, &r) != nil || r.Cur == unix.RLIM_INFINITY {
		return "", false
	}
	return config.FormatSize(int(r.Cur)), true
}

func ptraceScope() string { return read("/proc/sys/kernel/yama/ptrace_scope") }

// read returns "" for a file that this kernel lacks.
func read(path string) string {
	text, _ := os.ReadFile(path)
	return strings.TrimSpace(string(text))
}
