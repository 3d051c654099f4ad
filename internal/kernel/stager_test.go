package kernel

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"
)

func TestStagerCopiesRightInEveryWay(t *testing.T) {
	src, random := make([]byte, 3*worthTiming), rand.NewChaCha8([32]byte{})
	for offset := range 200 {
		var s Stager // which tries each way once at first
		for range ways {
			_, _ = random.Read(src)
			dst, data := make([]byte, len(src)), src[offset%3:][:worthTiming+offset]
			s.Copy(dst[offset:], data)
			if end := offset + len(data); !bytes.Equal(dst[offset:end], data) || bytes.Count(dst[end:], []byte{0}) != len(dst)-end {
				t.Fatalf("at offset %d, with the costs %v", offset, s.cost)
			}
		}
	}
}

func TestStagerFollowsTheMachineAndWastesLittleOnTrials(t *testing.T) {
	const n, copies = 16 << 10, 20_000
	var s Stager
	for _, phase := range []struct {
		nanoseconds [ways]time.Duration
		best        time.Duration
	}{
		{[...]time.Duration{500, 600, 1200}, 500},
		{[...]time.Duration{9000, 9000, 1200}, 1200},
		{[...]time.Duration{4000, 900, 1200}, 900},
		{[...]time.Duration{2400, 2400, 900}, 900}, // between two core complexes of a Zen 3
	} {
		var total time.Duration
		for range copies {
			way := s.choose(n)
			total += phase.nanoseconds[way]
			s.note(way, n, phase.nanoseconds[way])
		}
		if mean := total / copies; mean > phase.best*112/100 {
			t.Errorf("with ways of %v, a copy takes %v", phase.nanoseconds, mean)
		}
	}
}
