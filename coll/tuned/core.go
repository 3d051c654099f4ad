package tuned

// A core is the ranks that take part in rounds which need a round number of them. To get there, the first ranks pair
// up: the odd one hands its input to the even one, and gets the result from it. So each member stands for a run of ranks.
type core struct {
	size  int
	pairs int
	self  int // this rank's number as a member, or that of the one which stands for it
}

// newCore returns the largest core whose size is a power of the radix, times a factor below the radix.
func (b *builder) newCore(radix int) core {
	power := 1
	for power*radix <= b.Size {
		power *= radix
	}
	pairs := b.Size % power
	return core{size: b.Size - pairs, pairs: pairs, self: max(b.Rank/2, b.Rank-pairs)}
}

// rank returns a member's rank, which is the first of its run.
func (c core) rank(member int) int { return member + min(member, c.pairs) }

// paired reports whether this rank is one of a pair.
func (c core) paired() bool { return c.self < c.pairs }

// sitOut gives the whole schedule of a rank that is outside the core, and reports whether this is one.
func (b *builder) sitOut(c core, result span) bool {
	member := c.rank(c.self)
	if member != b.Rank {
		b.send(member, b.Src.Span)
		b.receive(member, result)
	}
	return member != b.Rank
}

// allreduceInCore is an allreduce in which the members run rounds, which take their input and fill dst.
func (b *builder) allreduceInCore(c core, rounds func(b *builder, c core, input span)) {
	switch {
	case b.sitOut(c, b.Dst.Span):
	case c.paired():
		b.absorb(b.Dst.Span, b.Src.Span, b.Rank+1)
		rounds(b, c, b.Dst.Span)
		b.send(b.Rank+1, b.Dst.Span)
	default:
		rounds(b, c, b.Src.Span)
	}
}
