package tuned

import "github.com/tutti/tutti/internal/plan"

const (
	// inFlight is how many segments a pipeline works on at once: enough that some travel while one is reduced.
	inFlight = 4
	// mostSegments bounds a schedule's length. The segments of a huge message grow instead.
	mostSegments = 512
)

type (
	span   = plan.Span
	vector = plan.Vector
)

// A builder is what an algorithm writes its schedule with. The algorithm gives moves as if each ended before the next
// began, except that a send waits for nobody. The builder finds out from the memory that they use which of them must
// really wait for which, so receives are posted, and sends started, as early as they can be.
//
// A send may last until its receive is posted. An algorithm is safe from deadlock if it goes in rounds, in each of which
// no rank's send or receive has to wait for another of that round.
type builder struct {
	plan.Task
	parameter int // the algorithm's radix, or the bytes of its segments

	schedule *plan.Schedule
	recent   [plan.Lookahead]plan.Tally // the schedule's total after each of the latest moves
	heard    int32                      // receives that all further sends wait for
	reserved int                        // bytes of scratch
	arrivals struct{ count, end int }
	trees    [2]tree // kept for the memory of their lists
}

func (b *builder) Build(p *plan.Plan, s *plan.Schedule, task *plan.Task, chosen plan.Choice) {
	c := chosen.(choice)
	*b = builder{Task: *task, parameter: c.parameter, schedule: s, reserved: p.Reserve(0).At, trees: b.trees}
	c.build(b)
	p.Digest = c.digest
}

func (b *builder) add(q plan.Queue, m plan.Move) {
	oldest := &b.recent[b.schedule.Length%plan.Lookahead]
	if m.After = *oldest; q == plan.Sends {
		m.After[plan.Receives] = max(m.After[plan.Receives], b.heard)
	}
	b.schedule.Add(q, &m)
	*oldest = b.schedule.Total()
}

// send sends a message even if it is empty, so that a peer which expects another length finds out.
func (b *builder) send(peer int, from span) { b.add(plan.Sends, plan.Move{A: from, Peer: int32(peer)}) }

func (b *builder) receive(peer int, to span) {
	b.add(plan.Receives, plan.Move{To: to, Peer: int32(peer)})
}

func (b *builder) reduce(to, left, right span) {
	if to.N > 0 {
		b.add(plan.Work, plan.Move{To: to, A: left, B: right})
	}
}

func (b *builder) copy(to, from span) {
	if to.N > 0 && to != from {
		b.add(plan.Work, plan.Move{To: to, A: from})
	}
}

// fence makes further sends wait for the receives so far, where no data does.
func (b *builder) fence() { b.heard = b.schedule.Total()[plan.Receives] }

// absorb sets to to the reduction of mine and of a peer's message. That of the lower rank is the left operand.
func (b *builder) absorb(to, mine span, peer int) {
	theirs := b.landing(to, mine)
	b.receive(peer, theirs)
	if peer < b.Rank {
		b.reduce(to, theirs, mine)
	} else {
		b.reduce(to, mine, theirs)
	}
}

// landing returns where to receive data that is bound for to: there, unless that would overwrite what is still needed.
func (b *builder) landing(to, needed span) span {
	if to.Overlaps(needed) {
		return b.inbox(to.N)
	}
	return to
}

// inbox returns scratch that is good until the next call.
func (b *builder) inbox(n int) span {
	if b.arrivals.count%inFlight == 0 {
		b.arrivals.end = 0
	}
	s := span{Area: plan.Inbox, At: b.arrivals.end, N: n}
	b.arrivals.count++
	b.arrivals.end = s.End()
	return s
}

// scratch returns memory that is good for the whole schedule. It costs nothing unless a step uses it.
func (b *builder) scratch(n int) span {
	b.reserved += n
	return span{Area: plan.Scratch, At: b.reserved - n, N: n}
}

// slots returns scratch for count spans of up to n bytes.
func (b *builder) slots(count, n int) slots { return slots{span: b.scratch(count * n), count: count} }

// scratchLike returns scratch that is cut as v is.
func (b *builder) scratchLike(v vector) vector { return v.Within(b.scratch(v.N)) }

// joined returns v if its blocks follow one another, and else scratch in which they do.
func (b *builder) joined(v vector) vector {
	if v.Scattered() {
		return b.scratchLike(v)
	}
	return v
}

// deliver copies a run of blocks, which follow one another in joined, to their places in dst.
func (b *builder) deliver(from, to int, joined span) {
	if !b.Dst.Scattered() {
		b.copy(b.Dst.Blocks(from, to), joined)
		return
	}
	for i, start := from, b.Dst.Edge(from); i < to; i++ {
		b.copy(b.Dst.Block(i), joined.Slice(b.Dst.Edge(i)-start, b.Dst.Edge(i+1)-start))
	}
}

// part returns the ith of count parts of s that are as equal as whole elements can make them.
func (b *builder) part(s span, i, count int) span {
	if count == 1 {
		return s
	}
	v := vector{Span: s, Count: count, Unit: b.Src.Unit}
	return v.Block(i)
}

// segments returns into how many parts to cut each of so many pieces, of which the longest has n bytes.
func (b *builder) segments(n, pieces int) int {
	return max(1, min(plan.DivideUp(n, b.parameter), n/b.Src.Unit, mostSegments/pieces))
}

// segmentSlots returns scratch for so many of the segments of n bytes.
func (b *builder) segmentSlots(count, n, segments int) slots {
	return b.slots(count, plan.DivideUp(n/b.Src.Unit, segments)*b.Src.Unit)
}

// next returns the rank that is i places after this one round the circle, for i from -size.
func (b *builder) next(i int) int { return (b.Rank + b.Size + i) % b.Size }

// slots hands out equal parts of a span in turn, so that one can be filled while others are in use.
type slots struct {
	span
	count, taken int
}

func (s *slots) take(n int) span {
	at := s.taken % s.count * (s.N / s.count)
	s.taken++
	return s.Slice(at, at+n)
}
