package test

import (
	"context"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/testbed"
)

func TestJobOf256Ranks(t *testing.T) {
	testbed.Slow(t)
	succeed(t, job{size: 256, main: inTurn(collectives(1), collectives(70), shift(1), shift(5000), within4MiBPerRank)}.launch(t))
}

func TestBuffersOfMoreThan2GiB(t *testing.T) {
	const size = 1<<31 + 1<<20 + 8
	testbed.Slow(t)
	// Ranks skip this check, since by then their peers may have taken the memory.
	if !isRank() {
		testbed.Memory(t, 2*size+1<<30)
	}
	job{size: 2, main: func(ctx context.Context, world *tutti.Comm) error {
		// The calls take bytes, so that the count passes 2³¹ too. Words are quicker to fill and check.
		bytes, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
		if err != nil {
			return err
		}
		_ = unix.Madvise(bytes, unix.MADV_HUGEPAGE) // only saves time
		words := unsafe.Slice((*int)(unsafe.Pointer(&bytes[0])), size/8)

		fill(words, world.Rank())
		if err := tutti.Allreduce(ctx, world, bytes, bytes, tutti.BitXor); err != nil {
			return err
		}
		if err := verify("allreduce", words, func(i int) int { return input(0, i) ^ input(1, i) }); err != nil {
			return err
		}
		fill(words, world.Rank())
		if err := tutti.Bcast(ctx, world, bytes, 1); err != nil {
			return err
		}
		return verify("bcast", words, func(i int) int { return input(1, i) })
	}}.run(t)
}
