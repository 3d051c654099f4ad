// Package stack enlarges a goroutine's stack without touching its pages.
package stack

import "math/bits"

const smallest = 256 << 10

// Each has a frame of half the stack that it brings about, and does nothing.
func frame128K()
func frame256K()
func frame512K()
func frame1M()
func frame2M()
func frame4M()
func frame8M()
func frame16M()
func frame32M()
func frame64M()
func frame128M()

var frames = []func(){frame128K, frame256K, frame512K, frame1M, frame2M, frame4M, frame8M, frame16M, frame32M, frame64M, frame128M}

// Grow makes the stack at least so large, up to 256 MiB. For a moment the stack pointer is halfway down, so
// no signal's handler may interrupt it.
func Grow(bytes uint) {
	if bytes > 0 {
		frames[min(bits.Len((bytes-1)/smallest), len(frames)-1)]()
	}
}
