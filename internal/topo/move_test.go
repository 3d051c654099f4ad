package topo

import (
	"os"
	"testing"

	"github.com/tutti/tutti/internal/network/scratch"
)

func TestWholePagesGoToADomainThatExists(t *testing.T) {
	if _, err := os.Stat("/sys/devices/system/node/node0"); err != nil {
		t.Skip("this Linux knows no NUMA")
	}
	var s scratch.Memory
	defer s.Free()
	mem, err := s.Reserve(4 * os.Getpagesize())
	if err != nil {
		t.Fatal(err)
	}
	clear(mem)
	for domain, want := range map[int32]int{0: 3, -1: 0, 1000: 0} {
		if got := MovePages(mem[1:], func(int) int32 { return domain }); got != want {
			t.Errorf("%d pages are in domain %d, want %d", got, domain, want)
		}
	}
}
