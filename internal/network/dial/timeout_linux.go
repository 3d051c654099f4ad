package dial

import (
	"errors"
	"net"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// FailOnSilence makes a connection fail once the other host has ignored it for so long, whether or not it has data
// under way. The host of a stopped process does answer. Call [AllowFullSocket] before sending more than its socket would hold.
func FailOnSilence(conn *net.TCPConn, silence time.Duration) error {
	const probes = 4
	keepAlive := net.KeepAliveConfig{Enable: true, Idle: silence / 3, Interval: silence / 6, Count: probes}
	return errors.Join(conn.SetKeepAliveConfig(keepAlive), setUserTimeout(conn, silence))
}

// AllowFullSocket limits [FailOnSilence] to the times when no data is under way, since the kernel takes a full socket
// for silence.
func AllowFullSocket(conn *net.TCPConn) error { return setUserTimeout(conn, 0) }

func setUserTimeout(conn *net.TCPConn, d time.Duration) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	return setRawUserTimeout(raw, d)
}

func setRawUserTimeout(raw syscall.RawConn, d time.Duration) (err error) {
	controlErr := raw.Control(func(fd uintptr) {
		err = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(d.Milliseconds()))
	})
	return errors.Join(controlErr, err)
}
