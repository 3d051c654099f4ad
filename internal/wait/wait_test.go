package wait

import (
	"testing"
	"time"
)

func TestSpinningStopsWhileOnlyYieldingEndsWaits(t *testing.T) {
	const waits, wholeSpin = 2000, bareSpins + pausedSpins
	var p Policy
	// spins counts the waits that spin, for a peer that needs so many looks from a spinning rank.
	spins := func(needed int) (n int) {
		for range waits {
			spinning, looks := p.abstain == 0, 0
			if !p.briefly(func() bool { looks++; return !spinning || looks > needed }) {
				t.Fatal("a wait did not end")
			}
			if looks > 1 {
				n++
			}
		}
		return n
	}
	if n := spins(wholeSpin); n > waits/100 {
		t.Errorf("%d waits spun in vain", n)
	}
	if n := spins(10); n < waits-mostAbstained {
		t.Errorf("only %d waits spun once that paid again", n)
	}
}

func TestADrowsyRankListensForOneNap(t *testing.T) {
	var bell Bell
	listens := func() bool { return bell.word.Load()&1 != 0 }
	if new(Policy).Doze(&bell, listens) || listens() {
		t.Error("a rank with a CPU of its own dozed")
	}
	p := Policy{Drowsy: true}
	if !p.Doze(&bell, listens) || p.Doze(&bell, func() bool { return false }) {
		t.Error("a drowsy rank did not listen, or took a nap's end for the wait's")
	}
}

func TestARingForAnotherRankDoesNotEndADoze(t *testing.T) {
	var bell Bell
	p, start := Policy{Drowsy: true}, time.Now()
	if p.Doze(&bell, func() bool { bell.Ring(); return false }) || time.Since(start) < drowsyNap {
		t.Errorf("the doze ended after %v", time.Since(start))
	}
}
