package test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/testbed"
)

// allocFails asks for 1 GiB, and then shows that the job goes on.
func allocFails(words string) rankFunc {
	return func(ctx context.Context, c *tutti.Comm) error {
		if _, err := tutti.Alloc[byte](c, 1<<30); !errors.Is(err, tutti.ErrNoMemory) || !strings.Contains(err.Error(), words) {
			return errors.Join(fmt.Errorf("want an error that says %q", words), err)
		}
		return collectives(5000)(ctx, c)
	}
}

func pagesOf(field int) (pages int) {
	text, _ := os.ReadFile("/proc/self/statm") // if that fails, so does what needs the figure
	_, _ = fmt.Sscan(strings.Fields(string(text))[field], &pages)
	return pages
}

func TestAddressSpaceLimitIsAnError(t *testing.T) {
	job{size: 2, main: allocFails("ulimit -v"), before: func(int) error {
		limit := uint64(pagesOf(0)*os.Getpagesize() + 768<<20)
		return unix.Setrlimit(unix.RLIMIT_AS, &unix.Rlimit{Cur: limit, Max: limit})
	}}.run(t)
}

// cgroupLimit makes a cgroup, and so runs only in a guest.
func cgroupLimit(t *testing.T) {
	const group = "/sys/fs/cgroup/job"
	if !isRank() {
		check(t, errors.Join(unix.Mount("", "/sys/fs/cgroup", "cgroup2", 0, ""), os.Mkdir(group, 0o755),
			os.WriteFile(group+"/../cgroup.subtree_control", []byte("+memory"), 0), os.WriteFile(group+"/memory.max", []byte("300M"), 0)))
	}
	job{size: 2, main: allocFails("the job's cgroup has"), before: func(int) error {
		return os.WriteFile(group+"/cgroup.procs", []byte("0"), 0)
	}}.run(t)
}

func TestTenMillionMixedCallsTakeNoMoreMemory(t *testing.T) {
	testbed.Slow(t)
	job{size: 2, main: func(ctx context.Context, c *tutti.Comm) (err error) {
		var settled int
		dst, src := make([]int, 600), make([]int, 600)
		for round := 0; round < 10_000_000/8 && err == nil; round++ {
			n := 2 + 598*(round&63/63)
			if err = collectivesOn(ctx, c, dst[:n], src[:n]); round%1000 == 0 && err == nil {
				var dup *tutti.Comm
				if dup, err = c.Dup(ctx); err == nil {
					err = errors.Join(shift(n)(ctx, dup), dup.Close())
				}
			}
			if round == 125_000 {
				runtime.GC()
				settled = pagesOf(1)
			}
		}
		if growth := (pagesOf(1) - settled) * os.Getpagesize(); growth > 4<<20 {
			return fmt.Errorf("the last nine million calls took %d KiB", growth>>10)
		}
		return err
	}}.run(t)
}
