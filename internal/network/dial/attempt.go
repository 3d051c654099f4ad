package dial

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync/atomic"
	"syscall"
	"time"
)

const noAnswer = "no answer"

// An attempt is the try of one address, up to the listener's proof.
type attempt struct {
	host    *Host
	me      Identity
	whom    int
	to      netip.AddrPort
	silence time.Duration

	connected atomic.Bool
	// The outcome is err, or else the other two.
	err   error
	conn  net.Conn
	proof *transcript
}

func (a *attempt) run(ctx context.Context) {
	if a.err = a.host.permit(a.to); a.err != nil {
		return
	}
	for range tries {
		if a.err = a.connect(ctx); !errors.Is(a.err, errHungUp) {
			return
		}
	}
}

func (a *attempt) connect(ctx context.Context) error {
	// The kernel keeps the time. A timer here would blame the other host when it is this process that was stopped.
	dialer := net.Dialer{Control: func(_, _ string, raw syscall.RawConn) error { return setRawUserTimeout(raw, connectTime) }}
	conn, err := dialer.DialContext(ctx, "tcp", a.to.String())
	if errors.Is(err, syscall.ETIMEDOUT) {
		return errors.New(noAnswer)
	}
	if err != nil {
		return outcome(err, noAnswer)
	}
	a.connected.Store(true)
	if err = FailOnSilence(conn.(*net.TCPConn), a.silence); err == nil {
		a.proof, err = a.me.challenge(ctx, conn, a.whom)
	}
	if err != nil {
		conn.Close()
		return outcome(err, "connected, but silent")
	}
	a.conn = conn
	return nil
}

// outcome strips an error of the addresses and system calls that package net wraps it in.
func outcome(err error, ifLate string) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	if late, ok := errors.AsType[net.Error](err); ok && late.Timeout() {
		return errors.New(ifLate)
	}
	return err
}

// permit returns an error unless TUTTI_NET selects an address, or the interface by which it would be reached.
func (h *Host) permit(to netip.AddrPort) error {
	if h.selection == nil || h.selection.index("", to.Addr()) >= 0 {
		return nil
	}
	// Connecting a datagram socket sends nothing, and has the kernel choose the route.
	probe, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(to))
	if err != nil {
		return outcome(err, "no route")
	}
	defer probe.Close()
	if name := h.Interface(addressOf(probe.LocalAddr())); h.selection.index(name, to.Addr()) < 0 {
		return fmt.Errorf("by %s, outside TUTTI_NET", name)
	}
	return nil
}
