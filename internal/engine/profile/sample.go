package profile

import "math/bits"

// A sequence is a sample of a group's calls of one collective. All members keep the same calls, which they choose by
// their numbers alone.
type sequence struct {
	calls   uint64
	samples []sample
}

type sample struct {
	arrival, end Time
	spent        Time  // in the call; a request has gaps between its start and its end
	row          int32 // its index, since the collector would have to follow a pointer
	root         int32
	weight       uint32 // how many calls it stands for
}

// allKept is how many calls a sequence keeps before it starts to skip. After that it keeps half as many for each
// doubling of the calls, so its memory grows as their logarithm.
const allKept = 1 << 16

// add returns the call's index among the samples, or -1.
func (s *sequence) add(call sample) (index int) {
	index = -1
	// A hash, since a stride could fall in step with the program's loop.
	skip := min(bits.Len64(s.calls/allKept), 31)
	if call.weight = 1 << skip; skip == 0 || (s.calls*0x9e3779b97f4a7c15)>>(64-skip) == 0 {
		index, s.samples = len(s.samples), append(s.samples, call)
	}
	s.calls++
	return index
}
