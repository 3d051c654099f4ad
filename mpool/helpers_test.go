package mpool_test

import (
	"bytes"
	"flag"
	"log"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti/mpool"
)

// TestMain seeds the property tests. For other cases, pass -rapid.seed=0.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
	os.Exit(m.Run())
}

const (
	unit     = 128      // the grain of allocation
	poolSize = 64 << 10 // whole pages, on any machine
)

var (
	twoPools = []mpool.PoolConfig{{Name: "a", Head: 200, Size: poolSize}, {Name: "b", Head: 8, Size: poolSize}}
	backings = []string{"memfd", "posix", "file", "heap"}
)

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatal(...any)
	Cleanup(func())
}

func check(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// create returns a segment of twoPools.
func create(t tester, backings ...string) *mpool.Segment {
	t.Helper()
	s, err := mpool.Create(mpool.Config{Backings: backings, Pools: twoPools})
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

// attach returns another view of a segment, as a second rank has.
func attach(t tester, s *mpool.Segment) *mpool.Segment {
	t.Helper()
	if s.Backing() == "heap" {
		return s
	}
	view, err := mpool.Attach(duplicate(t, s.Descriptor()))
	check(t, err)
	t.Cleanup(func() { check(t, view.Close()) })
	return view
}

func duplicate(t tester, fd int) int {
	t.Helper()
	fd, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	check(t, err)
	return fd
}

func pool(t tester, s *mpool.Segment, name string) *mpool.Pool {
	t.Helper()
	p, err := s.Pool(name)
	check(t, err)
	return p
}

// allocAll takes the whole of a pool, which must be empty.
func allocAll(t tester, p *mpool.Pool) mpool.Offset[byte] {
	t.Helper()
	place, err := mpool.Alloc[byte](p, poolSize)
	check(t, err)
	return place
}

func stat(t tester, s *mpool.Segment) (info unix.Stat_t) {
	t.Helper()
	check(t, unix.Fstat(s.Descriptor(), &info))
	return info
}

func onEachBacking(t *testing.T, f func(t *testing.T, s *mpool.Segment)) {
	for _, backing := range backings {
		t.Run(backing, func(t *testing.T) { f(t, create(t, backing)) })
	}
}

func fill(mem []byte, value byte) {
	for i := range mem {
		mem[i] = value
	}
}

func holds(mem []byte, value byte) bool { return bytes.Count(mem, []byte{value}) == len(mem) }
