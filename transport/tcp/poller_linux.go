package tcp

import (
	"cmp"
	"fmt"
	"os"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A poller finds the sockets that have input, in one system call however many there are.
type poller struct {
	epoll  int
	events [64]unix.EpollEvent

	background, foreground gate // of the progress goroutine, and of a rank that sleeps
}

// A gate is a further epoll, which Go's poller watches. It holds the sockets' only while a goroutine waits at it, so that
// at other times a message wakes no thread.
type gate struct {
	sync.Mutex
	file *os.File
}

func (p *poller) open() (err error) {
	if p.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err == nil {
		if err = cmp.Or(p.background.open(), p.foreground.open()); err == nil {
			return nil
		}
		p.interrupt()
		unix.Close(p.epoll)
	}
	return fmt.Errorf("cannot poll sockets (%w); raise ulimit -n", err)
}

func (g *gate) open() error {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err == nil {
		err = unix.SetNonblock(epoll, true)
		g.file = os.NewFile(uintptr(epoll), "epoll")
	}
	return err
}

// interrupt ends all waits at the gates, for good.
func (p *poller) interrupt() { _, _ = p.background.file.Close(), p.foreground.file.Close() }

func (p *poller) close() error { return unix.Close(p.epoll) }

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

// await parks the goroutine until some socket has input, at most for a time. It may be called beside the other methods.
// In a system call it could keep a rank that has one CPU from running for many milliseconds.
//
// Its errors say only that the time is up, or that it has been interrupted.
func (p *poller) await(g *gate, most time.Duration) {
	raw, err := g.file.SyscallConn()
	if err != nil {
		return
	}
	control := func(op int) {
		_ = raw.Control(func(fd uintptr) { _ = unix.EpollCtl(int(fd), op, p.epoll, &unix.EpollEvent{Events: unix.EPOLLIN}) })
	}
	control(unix.EPOLL_CTL_ADD)
	defer control(unix.EPOLL_CTL_DEL)
	_ = g.file.SetReadDeadline(time.Now().Add(most))
	_ = raw.Read(func(uintptr) bool { return p.poll(0) })
}

// sleep is await for the rank itself. Go's timers are too coarse for a short nap, and a long one in a system call would
// keep Go's monitor awake.
func (p *poller) sleep(most time.Duration) {
	if most < 2*time.Millisecond || !p.foreground.TryLock() {
		p.poll(most)
		return
	}
	defer p.foreground.Unlock()
	p.await(&p.foreground, most)
}

// poll reports whether there is input within a time.
func (p *poller) poll(most time.Duration) bool {
	timeout := unix.NsecToTimespec(int64(most))
	n, _ := unix.Ppoll([]unix.PollFd{{Fd: int32(p.epoll), Events: unix.POLLIN}}, &timeout, nil) // a signal only makes it shorter
	return n > 0
}
