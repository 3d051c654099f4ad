package mpool_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/mpool"
)

func TestOffsetsMeanTheSameAtAnotherAddress(t *testing.T) {
	type link struct {
		next  mpool.Offset[link]
		value int
	}
	for _, backing := range []string{"memfd", "posix", "file"} {
		s := create(t, backing)
		p, view := pool(t, s, "a"), attach(t, s)
		head := mpool.Head[mpool.Offset[link]](p)
		if head.In(s) == head.In(view) || view.Backing() != backing || view.Size() != s.Size() {
			t.Fatalf("want a second mapping of %s, got %s at %p and %p", backing, view.Backing(), head.In(s), head.In(view))
		}
		for value := range 3 {
			place, err := mpool.Alloc[link](p, 1)
			check(t, err)
			*place.In(s), *head.In(s) = link{*head.In(s), value}, place
		}
		check(t, s.Close())

		var got []int
		for at := *head.In(view); at != 0; at = at.In(view).next {
			got = append(got, at.In(view).value)
		}
		if !slices.Equal(got, []int{2, 1, 0}) {
			t.Errorf("%s: the list reads %v", backing, got)
		}
	}
}

func TestOffsetsCannotLeaveTheSegment(t *testing.T) {
	onEachBacking(t, func(t *testing.T, s *mpool.Segment) {
		last := mpool.Offset[uint64](s.Size() - 8)
		*last.In(s) = 1
		for _, n := range []int{2, -1, 1<<61 + 1} {
			func() {
				defer func() { _ = recover() }()
				t.Errorf("got a slice of %d words at the last one", len(last.Slice(s, n)))
			}()
		}
	})
}

func TestSegmentHasNoNameAndIsNotInherited(t *testing.T) {
	for _, backing := range []string{"memfd", "posix", "file"} {
		s := create(t, backing)
		flags, err := unix.FcntlInt(uintptr(s.Descriptor()), unix.F_GETFD, 0)
		check(t, err)
		if links := stat(t, s).Nlink; links != 0 || flags&unix.FD_CLOEXEC == 0 {
			t.Errorf("%s: %d names, and descriptor flags %#x", backing, links, flags)
		}
	}
}

func TestMemfdCannotShrink(t *testing.T) {
	if err := unix.Ftruncate(create(t, "memfd").Descriptor(), 0); !errors.Is(err, unix.EPERM) {
		t.Errorf("got %v, want EPERM", err)
	}
}

func TestCreateTriesEachBackingInTurn(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	t.Setenv("TMPDIR", missing)
	if got := create(t, "file", "memfd", "posix").Backing(); got != "memfd" {
		t.Errorf("got %s, want memfd", got)
	}
	_, err := mpool.Create(mpool.Config{Backings: []string{"file", "tape"}})
	if err == nil || !strings.Contains(err.Error(), missing) || !strings.Contains(err.Error(), "tape") {
		t.Errorf("got %v, want the reason for each backing", err)
	}
}

func TestCreateRefusesBadConfigs(t *testing.T) {
	for name, pools := range map[string][]mpool.PoolConfig{
		"no name":       {{}},
		"long name":     {{Name: strings.Repeat("n", 17)}},
		"same name":     {{Name: "a"}, {Name: "a"}},
		"negative head": {{Name: "a", Head: -1}},
		"negative size": {{Name: "a", Size: -1}},
		"too many":      slices.Repeat(twoPools, 5),
	} {
		if _, err := mpool.Create(mpool.Config{Backings: backings, Pools: pools}); !errors.Is(err, fault.ErrArgument) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestUnknownPoolIsAnError(t *testing.T) {
	for _, name := range []string{"", "c"} {
		if _, err := create(t, "heap").Pool(name); !errors.Is(err, fault.ErrArgument) {
			t.Errorf("pool %q: got %v", name, err)
		}
	}
}

func TestAttachRefusesOtherFiles(t *testing.T) {
	for _, size := range []int{0, poolSize} {
		path := filepath.Join(t.TempDir(), "other")
		check(t, os.WriteFile(path, make([]byte, size), 0o600))
		fd, err := unix.Open(path, unix.O_RDWR|unix.O_CLOEXEC, 0)
		check(t, err)
		if _, err := mpool.Attach(fd); err == nil || !strings.Contains(err.Error(), "not a segment") {
			t.Errorf("%d zeros: got %v", size, err)
		}
	}
}
