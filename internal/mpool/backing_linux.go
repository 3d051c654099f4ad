package mpool

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/fault"
)

// A Backing is what holds a segment's pages.
type Backing string

// The backings.
const (
	Memfd Backing = "memfd" // anonymous memory, which the size of /dev/shm does not limit
	POSIX Backing = "posix" // a nameless file in /dev/shm
	File  Backing = "file"  // a nameless file in $TMPDIR
	Heap  Backing = "heap"  // Go's heap, for ranks that are goroutines: the race detector sees it
)

func (b Backing) place() string {
	switch b {
	case POSIX:
		return "/dev/shm"
	case File:
		return os.TempDir()
	}
	return string(b)
}

// open returns a nameless file of size bytes, or -1.
func (b Backing) open(size uint64) (fd int, err error) {
	switch b {
	case Memfd:
		fd, err = unix.MemfdCreate("tutti", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
		if err == nil {
			// Nobody can cut pages from under another rank. The file must still grow, for extents.
			_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK|unix.F_SEAL_SEAL)
		}
	case POSIX, File:
		fd, err = openNameless(b.place())
	default:
		return -1, fault.Argument("unknown backing %q", b)
	}
	if err == nil {
		err = unix.Ftruncate(fd, int64(size))
	}
	if err != nil {
		err = fmt.Errorf("cannot make %s of shared memory in %s: %w", config.FormatSize(int(size)), b.place(), err)
	}
	return fd, err
}

// withinFileLimit refuses a size for which Linux would send SIGXFSZ, whose default is to end the process.
func withinFileLimit(size uint64) error {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_FSIZE, &limit) != nil || size <= limit.Cur {
		return nil
	}
	return fault.New(fault.ErrNoMemory, "shared memory of %s counts as a file, and files are limited to %s; raise ulimit -f, or lower TUTTI_SHM_PER_RANK",
		config.FormatSize(int(size)), config.FormatSize(int(limit.Cur)))
}

func openNameless(dir string) (int, error) {
	if fd, err := unix.Open(dir, unix.O_TMPFILE|unix.O_EXCL|unix.O_RDWR|unix.O_CLOEXEC, 0o600); err == nil {
		return fd, nil
	}
	// Some file systems lack O_TMPFILE. There the file has a name for an instant, while it is empty.
	file, err := os.CreateTemp(dir, "tutti")
	if err != nil {
		return -1, err
	}
	defer file.Close()
	if err := os.Remove(file.Name()); err != nil {
		return -1, err
	}
	return unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
}

// reserve gives n bytes of the file their pages, so that touching them cannot raise SIGBUS.
func (b Backing) reserve(fd int, at, n uint64) error {
	if err := withinFileLimit(at + n); err != nil {
		return err
	}
	// A signal undoes the whole of an fallocate, so a large one might never finish.
	const stride = 4 << 20
	for done := uint64(0); done < n; {
		switch err := unix.Fallocate(fd, 0, int64(at+done), int64(min(stride, n-done))); {
		case err == nil:
			done += stride
		case !errors.Is(err, unix.EINTR):
			return fault.New(fault.ErrNoMemory, "cannot reserve %s in %s (%v); %s",
				config.FormatSize(int(n)), b.place(), err, b.cure())
		}
	}
	return nil
}

func (b Backing) cure() string {
	switch b {
	case POSIX:
		return "enlarge it, as with docker --shm-size"
	case File:
		return "point TMPDIR at a larger file system"
	}
	return "free some memory or raise the job's limit"
}

// IsSegment reports whether the target of a link in /proc/PID/fd may be a segment.
func IsSegment(target string) bool {
	name, unlinked := strings.CutSuffix(filepath.Base(target), " (deleted)")
	return unlinked && (name == "memfd:tutti" || strings.HasPrefix(name, "tutti") || strings.HasPrefix(name, "#"))
}
