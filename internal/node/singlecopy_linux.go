package node

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti/internal/kernel"
)

// A canary says what a word of its rank's private memory holds, so that others can try to read it.
type canary struct {
	address uintptr
	value   uint64
}

func (c *canary) set() *uint64 {
	word := new(rand.Uint64())
	*c = canary{uintptr(unsafe.Pointer(word)), *word}
	return word
}

// ReadFrom fills dst from an address in another rank's memory, with a single copy. The caller must afterwards
// confirm that the owner was still lending it.
func (g *Group) ReadFrom(rank int, dst []byte, address uintptr) error {
	if err := g.readFrom(rank, dst, address); err != nil {
		return cmp.Or(g.reported(), err) // a lender that failed may have exited since, and is not the cause
	}
	return nil
}

func (n *Node) readFrom(rank int, dst []byte, address uintptr) error {
	pid := int(n.pids[rank].Load())
	if pid == 0 {
		var alive bool
		if pid, alive = n.lookUp(rank); alive && pid == 0 {
			return fmt.Errorf("cannot read the memory of rank %d, which is in another PID namespace; set TUTTI_SINGLE_COPY=off", n.Ranks[rank])
		}
		n.pids[rank].Store(int32(pid))
	}
	err := readProcess(pid, dst, address)
	if !n.confirm(rank) { // if so, the id may by now be a stranger's
		return n.Died(rank)
	}
	if errors.Is(err, unix.ESRCH) { // it has dropped its memory, and is about to drop its lock
		return n.Died(rank)
	}
	if err != nil {
		return fmt.Errorf("cannot read the memory of rank %d (%w); set TUTTI_SINGLE_COPY=off", n.Ranks[rank], err)
	}
	return nil
}

func readProcess(pid int, dst []byte, address uintptr) error {
	local := [1]unix.Iovec{{Base: &dst[0], Len: uint64(len(dst))}}
	remote := [1]unix.RemoteIovec{{Base: address, Len: len(dst)}}
	n, err := unix.ProcessVMReadv(pid, local[:], remote[:], 0)
	if err == nil && n < len(dst) {
		return unix.EFAULT
	}
	return err
}

// SingleCopyAllowed reports whether this rank can read the next one's memory. If all can, all can read all.
func (n *Node) SingleCopyAllowed() bool {
	next := (n.Rank + 1) % n.Size
	c, word := n.entries[next].canary, make([]byte, 8)
	return n.readFrom(next, word, c.address) == nil && binary.NativeEndian.Uint64(word) == c.value
}

// SingleCopyPays reports whether the kernel's one copy, for which it pins every page, beats two of ours.
// An error says that it is not allowed.
func SingleCopyPays() (bool, error) {
	const size = 64 << 10
	mem, err := unix.Mmap(-1, 0, 2*size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_POPULATE)
	if err != nil {
		return false, err
	}
	defer func() { _ = unix.Munmap(mem) }()
	dst, src, pid := mem[:size], mem[size:], os.Getpid()
	single := fastest(func() { err = readProcess(pid, dst, address(src)) })
	return err == nil && single < 2*fastest(func() { kernel.Copy(dst, src) }), err
}

func fastest(f func()) time.Duration {
	best := time.Hour
	for range 5 {
		start := time.Now()
		f()
		best = min(best, time.Since(start))
	}
	return best
}
