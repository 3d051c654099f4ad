package scratch

import (
	"errors"
	"testing"

	"github.com/tutti/tutti/internal/fault"
)

func TestLargeScratchIsNotKept(t *testing.T) {
	var s Memory
	defer s.Free()
	use := func(n, calls int) int {
		for range calls {
			if _, err := s.Reserve(n); err != nil {
				t.Fatal(err)
			}
			s.Trim()
		}
		return len(s.bytes)
	}
	for _, test := range []struct{ n, calls, kept int }{
		{smallScratch, 1, smallScratch},
		{0, 2 * idleCalls, smallScratch},
		{largeScratch, 2 * idleCalls, largeScratch},
		{8, idleCalls - 1, largeScratch},
		{8, 1, 0},
		{largeScratch + 1, 1, 0},
	} {
		if kept := use(test.n, test.calls); kept != test.kept {
			t.Errorf("%+v: %d B are kept", test, kept)
		}
	}
	if _, err := s.Reserve(1 << 60); !errors.Is(err, fault.ErrNoMemory) {
		t.Errorf("got %v", err)
	}
}

// A stock is a Source with one buffer.
type stock struct{ bytes []byte }

func (s *stock) Alloc(n int) (b []byte, err error) {
	if n > len(s.bytes) {
		return nil, fault.ErrNoMemory
	}
	b, s.bytes = s.bytes, nil
	return b, nil
}

func (s *stock) Free(b []byte) error {
	s.bytes = b
	return nil
}

func TestScratchIsItsSourcesWhileThatHasEnough(t *testing.T) {
	source := stock{make([]byte, 4096)}
	s := Memory{Source: &source}
	defer s.Free()
	for _, n := range []int{4096, 4097} {
		b, err := s.Reserve(n)
		if taken := source.bytes == nil; err != nil || len(b) != n || Find(b) == nil || taken != (n == 4096) {
			t.Errorf("%d B: got %d B and %v; the source's are taken: %v", n, len(b), err, taken)
		}
	}
}
