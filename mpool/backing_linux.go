package mpool

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/fault"
)

// A backing is what holds a segment's pages. [Config] describes them.
type backing string

const (
	onMemfd backing = "memfd"
	onPOSIX backing = "posix"
	onFile  backing = "file"
	onHeap  backing = "heap"
)

func (b backing) place() string {
	switch b {
	case onPOSIX:
		return "/dev/shm"
	case onFile:
		return os.TempDir()
	}
	return string(b)
}

// open returns a nameless file of size bytes, or -1.
func (b backing) open(size uint64) (fd int, err error) {
	switch b {
	case onMemfd:
		fd, err = unix.MemfdCreate("tutti", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
		if err == nil {
			// Nobody can cut pages from under another rank. The file must still grow, for extents.
			_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK|unix.F_SEAL_SEAL)
		}
	case onPOSIX, onFile:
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
func (b backing) reserve(fd int, at, n uint64) error {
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

func (b backing) cure() string {
	switch b {
	case onPOSIX:
		return "enlarge it, as with docker --shm-size"
	case onFile:
		return "point TMPDIR at a larger file system"
	}
	return "free some memory or raise the job's limit"
}
