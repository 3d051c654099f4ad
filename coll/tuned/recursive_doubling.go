package tuned

// recursive_doubling: in each round, teams of k ranks swap all that they have, so what a rank knows grows k times.
// All in a team reduce the same operands in the same order, and get the same bits. A scan looks one way only: once a
// rank has heard from those 1, 2, … d before it, its partial result covers the 2d ranks that end with itself.
//
// Limits: whole vectors travel in every round. Ranks that are outside the core cost two rounds more.
// Source: Thakur, Rabenseifner and Gropp, "Optimization of collective communication operations in MPICH", 2005.
// Cost:   allreduce, log_k p (α + (k-1)n(β + γ)); allgather, log_k p α + nβ; scans, log p (α + nβ + nγ).

func recursiveDoublingAllreduce(b *builder) { b.allreduceInCore(b.newCore(b.parameter), reduceInTeams) }

// A team is the members of a core that meet in a round: some that are a stride apart.
type team struct{ first, stride, size, self int }

func (c core) team(stride, radix int) team {
	size := min(radix, c.size/stride)
	self := c.self / stride % size
	return team{c.self - self*stride, stride, size, self}
}

// next returns the place that is i after this rank's, round the team.
func (t team) next(i int) int { return (t.self + t.size + i) % t.size }

func (t team) member(place int) int { return t.first + place*t.stride }

func reduceInTeams(b *builder, c core, partial span) {
	rooms := b.slots(2, b.parameter*partial.N)
	for stride := 1; stride < c.size; stride *= b.parameter {
		t := c.team(stride, b.parameter)
		if t.size == 2 { // which can often do without scratch
			peer := c.rank(t.member(t.next(1)))
			b.send(peer, partial)
			b.absorb(b.Dst.Span, partial, peer)
		} else {
			reduceInTeam(b, c, t, partial, rooms.take(t.size*partial.N))
		}
		partial = b.Dst.Span
	}
}

func reduceInTeam(b *builder, c core, t team, partial, room span) {
	operand := func(place int) span {
		if place == t.self {
			return partial
		}
		return b.part(room, place, t.size)
	}
	for i := 1; i < t.size; i++ {
		b.send(c.rank(t.member(t.next(i))), partial)
		b.receive(c.rank(t.member(t.next(-i))), operand(t.next(-i)))
	}
	left, sum := operand(0), b.part(room, 0, t.size)
	for place := 1; place < t.size-1; place++ {
		b.reduce(sum, left, operand(place))
		left = sum
	}
	b.reduce(b.Dst.Span, left, operand(t.size-1))
}

func recursiveDoublingAllgather(b *builder) {
	c, all := b.newCore(b.parameter), b.Dst
	if b.Size > b.parameter { // or else every message is one block, and can go straight to its place
		all = b.joined(b.Dst)
	}
	if !b.sitOut(c, all.Span) {
		gatherInTeams(b, c, &all)
	}
	if all.Span != b.Dst.Span {
		b.deliver(0, b.Size, all.Span)
	}
}

func gatherInTeams(b *builder, c core, all *vector) {
	b.copy(all.Block(b.Rank), b.Src.Span)
	if c.paired() {
		b.receive(b.Rank+1, all.Block(b.Rank+1))
	}
	for stride := 1; stride < c.size; stride *= b.parameter {
		known := func(member int) span {
			first := member - member%stride
			switch from, to := c.rank(first), c.rank(first+stride); {
			case to-from > 1:
				return all.Blocks(from, to)
			case from == b.Rank:
				return b.Src.Span // which need not wait for its copy
			default:
				return all.Block(from)
			}
		}
		t := c.team(stride, b.parameter)
		for i := 1; i < t.size; i++ {
			to, from := t.member(t.next(i)), t.member(t.next(-i))
			b.send(c.rank(to), known(c.self))
			b.receive(c.rank(from), known(from))
		}
	}
	if c.paired() {
		b.send(b.Rank+1, all.Span)
	}
}

func recursiveDoublingScan(b *builder) {
	partial := b.Src.Span
	for d := 1; d < b.Size; d *= 2 {
		if b.Rank+d < b.Size {
			b.send(b.Rank+d, partial)
		}
		if b.Rank >= d {
			b.absorb(b.Dst.Span, partial, b.Rank-d)
			partial = b.Dst.Span
		}
	}
	b.copy(b.Dst.Span, partial)
}

// recursiveDoublingExscan keeps two results: one to send on, and one in dst that leaves the rank's own input out.
func recursiveDoublingExscan(b *builder) {
	partial, sum := b.Src.Span, b.scratch(b.Src.N)
	for d := 1; d < b.Size; d *= 2 {
		if b.Rank+d < b.Size {
			b.send(b.Rank+d, partial)
		}
		if b.Rank < d {
			continue
		}
		earlier := b.Dst.Span
		if d > 1 || earlier.Overlaps(partial) {
			earlier = b.inbox(partial.N)
		}
		b.receive(b.Rank-d, earlier)
		if b.Rank+2*d < b.Size {
			b.reduce(sum, earlier, partial)
			partial = sum
		}
		if d == 1 {
			b.copy(b.Dst.Span, earlier)
		} else {
			b.reduce(b.Dst.Span, earlier, b.Dst.Span)
		}
	}
}
