package tcp

import (
	"errors"
	"io"
	"net"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti/internal/network/dial"
)

// A socket is a descriptor that never blocks.
type socket int

const none socket = -1

// adopt returns a socket for a connection, which the caller then closes. That takes it out of Go's poller,
// which would wake a thread for every message.
func adopt(conn *net.TCPConn) (socket, error) {
	err := dial.AllowFullSocket(conn)
	raw, rawErr := conn.SyscallConn()
	if err = errors.Join(err, rawErr); err != nil {
		return none, err
	}
	var s int
	if err := raw.Control(func(fd uintptr) { s, rawErr = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) }); err != nil {
		return none, err
	}
	if rawErr != nil {
		return none, rawErr
	}
	socket(s).stopPacing()
	return socket(s), nil
}

// stopPacing replaces BBR, which is made for long streams: it spreads a collective's bursts out, and now and then
// all but stops to measure the path. Any other choice of the site's stands. Reno is the one that is always allowed.
func (s socket) stopPacing() {
	if name, _ := unix.GetsockoptString(int(s), unix.IPPROTO_TCP, unix.TCP_CONGESTION); strings.HasPrefix(name, "bbr") &&
		unix.SetsockoptString(int(s), unix.IPPROTO_TCP, unix.TCP_CONGESTION, "cubic") != nil {
		_ = unix.SetsockoptString(int(s), unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno") // BBR only costs time
	}
}

// vectors is the argument of a read or a write, kept from call to call.
type vectors struct {
	message unix.Msghdr
	parts   [2]unix.Iovec
	joined  [2 << 10]byte // a short write, which is quicker in one piece
}

// transfer moves what it can of two buffers. It does not tell Go's scheduler, since it never sleeps.
func (s socket) transfer(call uintptr, v *vectors, first, second []byte) (int, unix.Errno) {
	v.parts[0] = unix.Iovec{Base: unsafe.SliceData(first), Len: uint64(len(first))}
	v.parts[1] = unix.Iovec{Base: unsafe.SliceData(second), Len: uint64(len(second))}
	v.message.Iov, v.message.Iovlen = &v.parts[0], 2
	n, _, errno := unix.RawSyscall(call, uintptr(s), uintptr(unsafe.Pointer(&v.message)), unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL)
	clear(v.parts[:])
	return int(n), errno
}

func (s socket) transferOne(call uintptr, b []byte) (int, unix.Errno) {
	n, _, errno := unix.RawSyscall6(call, uintptr(s), uintptr(unsafe.Pointer(&b[0])), uintptr(len(b)), unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL, 0, 0)
	return int(n), errno
}

// read returns 0 and no error if nothing has arrived.
func (s socket) read(v *vectors, first, second []byte) (int, error) {
	var n int
	var errno unix.Errno
	if len(first) == 0 {
		n, errno = s.transferOne(unix.SYS_RECVFROM, second)
	} else {
		n, errno = s.transfer(unix.SYS_RECVMSG, v, first, second)
	}
	if n == 0 {
		return 0, io.EOF
	}
	return max(n, 0), lasting(errno)
}

// write returns 0 and no error if there is no room.
func (s socket) write(v *vectors, first, second []byte) (int, error) {
	if len(first)+len(second) <= len(v.joined) {
		n, errno := s.transferOne(unix.SYS_SENDTO, append(append(v.joined[:0], first...), second...))
		return max(n, 0), lasting(errno)
	}
	n, errno := s.transfer(unix.SYS_SENDMSG, v, first, second)
	return max(n, 0), lasting(errno)
}

// lasting returns nil for what another try may cure.
func lasting(errno unix.Errno) error {
	switch errno {
	case 0, unix.EAGAIN, unix.EINTR, unix.ENOBUFS, unix.ENOMEM:
		return nil
	}
	return errno
}

// unanswered reports whether the other host has ignored this one for so long. The host of a stopped process does
// answer, that it has no room, though it is asked ever more rarely.
func (s socket) unanswered(silence time.Duration) bool {
	const probes = 3
	info, err := unix.GetsockoptTCPInfo(int(s), unix.IPPROTO_TCP, unix.TCP_INFO)
	return err == nil && time.Duration(info.Last_ack_recv)*time.Millisecond > silence &&
		(info.Retransmits > 0 && info.Snd_wnd > 0 || info.Probes >= probes)
}

// finish ends the output, and reports whether the other host has acknowledged all of it.
func (s socket) finish() bool {
	_ = unix.Shutdown(int(s), unix.SHUT_WR) // it fails only if it has been done, or the connection is over
	return s.unacknowledged() <= 1          // the end itself counts as a byte
}

// unacknowledged returns how many bytes have yet to reach the other host.
func (s socket) unacknowledged() int {
	bytes, _ := unix.IoctlGetInt(int(s), unix.SIOCOUTQ) // a connection that is over has none
	return bytes
}

func (s socket) close() { unix.Close(int(s)) }
