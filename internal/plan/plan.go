// Package plan is what algorithms write, and what the executor, the verifier and the simulator read.
//
// A plan is one rank's part in a call. It holds no addresses, so it serves every call of the same Shape. It has two
// strands, which run side by side: a loop of steps through shared memory, and schedules of sends and receives.
package plan

// A Plan goes through its loop so many times. Each Step works on one round of the data in each iteration, from its lag
// on, until its data ends. The network starts on a segment in every Batch-th iteration, from its own lag on, and has
// ended it before the next. So a plan's size does not grow with the data.
type Plan struct {
	Loop       []Step
	Iterations int
	Numbers    int // of messages in an iteration, which is the same on all ranks of a node
	Posts      int // the messages that it posts in all,
	Longest    int // and the length of the longest

	Crossing

	Scratch int // the bytes that it needs of that area
	Output  int // the bytes of the call's
}

// A Crossing is a plan's strand on the network.
type Crossing struct {
	Lag, Batch, Segments int
	Usual, Last          Schedule // for each segment but the last, and for that
	// The Held area is a ring of three segments of so many bytes: one is brought in, one crosses, one is handed out.
	SegmentBytes int
	Digest       uint8 // of the algorithm, by which ranks notice that they have chosen differently
}

// HeldSegments is how many segments the Held area has room for.
const HeldSegments = 3

// Schedule returns that of a segment.
func (c *Crossing) Schedule(segment int) *Schedule {
	if segment == c.Segments-1 {
		return &c.Last
	}
	return &c.Usual
}

// Due reports whether the network must be done before an iteration, and the segment that it starts then, if not -1.
func (c *Crossing) Due(iteration int) (due bool, segment int) {
	since := iteration - c.Lag
	if c.Segments == 0 || since < 0 || since%c.Batch != 0 {
		return false, -1
	}
	if segment = since / c.Batch; segment >= c.Segments {
		return true, -1
	}
	return true, segment
}

// Reset empties the plan, and keeps its memory for the next.
func (p *Plan) Reset() {
	p.Usual.Reset()
	p.Last.Reset()
	*p = Plan{Loop: p.Loop[:0], Iterations: 1, Crossing: Crossing{Usual: p.Usual, Last: p.Last}}
}

// Cross has the network start after so many iterations.
func (p *Plan) Cross(lag, batch, segments int) {
	p.Lag, p.Batch, p.Segments = lag, batch, segments
	p.Iterations = max(p.Iterations, lag+segments*batch)
}

// Reserve returns scratch that is good for the whole plan.
func (p *Plan) Reserve(n int) Span {
	const line = 64
	at := (p.Scratch + line - 1) &^ (line - 1)
	p.Scratch = at + n
	return Span{Scratch, at, n}
}

// Room returns the bytes that the plan needs of the areas Scratch, Inbox and Held.
func (p *Plan) Room() (scratch, inbox, held int) {
	return max(p.Scratch, p.Usual.Scratch, p.Last.Scratch), max(p.Usual.Inbox, p.Last.Inbox), min(p.Segments, HeldSegments) * p.SegmentBytes
}

// DivideUp returns n / d, rounded up.
func DivideUp(n, d int) int {
	if n <= 0 {
		return 0
	}
	return (n-1)/d + 1
}
