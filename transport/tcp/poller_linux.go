package tcp

import (
	"errors"
	"fmt"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A poller finds the sockets that have input, in one system call however many there are.
type poller struct {
	epoll  int
	alarm  int // an eventfd, which ends await for good
	events [64]unix.EpollEvent
}

func (p *poller) open() (err error) {
	if p.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err == nil {
		if p.alarm, err = unix.Eventfd(0, unix.EFD_CLOEXEC); err == nil {
			return nil
		}
		unix.Close(p.epoll)
	}
	return fmt.Errorf("cannot poll sockets (%w); raise ulimit -n", err)
}

func (p *poller) close() error { return errors.Join(unix.Close(p.epoll), unix.Close(p.alarm)) }

func (p *poller) add(s socket, rank int) error {
	return unix.EpollCtl(p.epoll, unix.EPOLL_CTL_ADD, int(s), &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(rank)})
}

// remove is needed before a close, since a forked child may keep the socket open.
func (p *poller) remove(s socket) { _ = unix.EpollCtl(p.epoll, unix.EPOLL_CTL_DEL, int(s), nil) }

// ready returns an event for each socket that has input, with the rank as its Fd. If there are many, they take turns.
func (p *poller) ready() []unix.EpollEvent {
	n, _, _ := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(p.epoll), uintptr(unsafe.Pointer(&p.events)), uintptr(len(p.events)), 0, 0, 0)
	return p.events[:max(int(n), 0)]
}

// await sleeps until some socket has input, at most for a time. It may be called beside the other methods.
func (p *poller) await(most time.Duration) {
	timeout := unix.NsecToTimespec(int64(most))
	_, _ = unix.Ppoll([]unix.PollFd{{Fd: int32(p.epoll), Events: unix.POLLIN}, {Fd: int32(p.alarm), Events: unix.POLLIN}},
		&timeout, nil) // a signal only makes it shorter
}

func (p *poller) interrupt() { _, _ = unix.Write(p.alarm, []byte{7: 1}) }

// idle is await without the sockets.
func (p *poller) idle(most time.Duration) {
	_, _ = unix.Poll([]unix.PollFd{{Fd: int32(p.alarm), Events: unix.POLLIN}}, int(most.Milliseconds())) // as in await
}
