package dial

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// Listen listens on one port, the same on all the host's addresses.
func (h *Host) Listen(me Identity) (*Listener, error) {
	count := h.ports.last - h.ports.first + 1
	tries := count
	if h.ports.first == 0 {
		tries = 32 // the kernel's choice for the first address may be taken on another
	}
	// The ranks of a node start at different ports, so that they do not all try the same ones.
	start := rand.IntN(count)
	for i := range tries {
		sockets, err := h.listenOn(h.ports.first + (start+i)%count)
		if err == nil {
			return me.Guard(sockets...), nil
		}
		if !errors.Is(err, unix.EADDRINUSE) {
			return nil, fmt.Errorf("cannot listen on %s: %w", h.Name, err)
		}
	}
	if h.ports.first == 0 {
		return nil, fmt.Errorf("%s has no free port; widen net.ipv4.ip_local_port_range", h.Name)
	}
	return nil, fmt.Errorf("every port of TUTTI_PORTS=%v is in use on %s; widen the range, since each rank needs its own", h.ports, h.Name)
}

func (h *Host) listenOn(port int) (sockets []net.Listener, err error) {
	cfg := net.ListenConfig{Control: bindFreely}
	cfg.SetMultipathTCP(false) // its further paths could leave TUTTI_NET
	for _, address := range h.listenAddresses() {
		socket, err := cfg.Listen(context.Background(), "tcp", net.JoinHostPort(address, strconv.Itoa(port)))
		if err != nil {
			return nil, errors.Join(err, closeAll(sockets))
		}
		sockets, port = append(sockets, socket), portOf(socket)
	}
	return sockets, nil
}

func (h *Host) listenAddresses() (addresses []string) {
	if h.selection == nil {
		return []string{""}
	}
	for _, a := range h.Addresses {
		addresses = append(addresses, a.String())
	}
	return addresses
}

// bindFreely lets a socket have an IPv6 address that the kernel is still checking for duplicates.
func bindFreely(_, _ string, socket syscall.RawConn) error {
	return socket.Control(func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_FREEBIND, 1) // if it was needed, bind says so
	})
}

// isCalled reports whether a connection waits to be accepted. Without descriptors, accept fails even if none does.
func isCalled(socket net.Listener) (called bool) {
	if conn, ok := socket.(syscall.Conn); ok {
		if raw, err := conn.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { // it fails only for a closed socket
				n, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
				called = n > 0
			})
		}
	}
	return called
}

func portOf(socket net.Listener) int {
	if address, ok := socket.Addr().(*net.TCPAddr); ok {
		return address.Port
	}
	return 0
}

func closeAll(sockets []net.Listener) (err error) {
	for _, socket := range sockets {
		err = errors.Join(err, socket.Close())
	}
	return err
}
