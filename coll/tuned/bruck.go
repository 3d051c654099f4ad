package tuned

// bruck: a rank lays the blocks out in scratch by their distance from itself round the circle, so that whatever travels
// 1, 2, 4, … ranks can go as one message. An allgather doubles what it has in each round. In an alltoall, a block
// makes one hop for each bit that is set in its distance.
//
// Limits: it takes a whole buffer of scratch, or two for an alltoall, and copies every block.
// Source: Bruck, Ho, Kipnis, Upfal and Weathersby, "Efficient algorithms for all-to-all communications in multiport
//         message-passing systems", 1997.
// Cost:   where n is a whole buffer, allgather, log p α + nβ(p-1)/p; alltoall, log p (α + nβ/2).

func bruckAllgather(b *builder) {
	room, wrap := b.scratch(b.Dst.N), b.Size-b.Rank
	edge := func(distance int) int {
		if distance <= wrap {
			return b.Dst.Edge(b.Rank+distance) - b.Dst.Edge(b.Rank)
		}
		return b.Dst.N - b.Dst.Edge(b.Rank) + b.Dst.Edge(distance-wrap)
	}
	b.copy(room.Slice(0, b.Src.N), b.Src.Span)
	for d := 1; d < b.Size; d *= 2 {
		count := min(d, b.Size-d)
		b.send(b.next(-d), room.Slice(0, edge(count)))
		b.receive(b.next(d), room.Slice(edge(d), edge(d+count)))
	}
	b.deliver(b.Rank, b.Size, room.Slice(0, edge(wrap)))
	b.deliver(0, b.Rank, room.Slice(edge(wrap), room.N))
}

func bruckAlltoall(b *builder) {
	room := b.scratchLike(b.Src)
	half := room.Edge(b.Size / 2)
	out, in := b.scratch(half), b.scratch(half)
	for distance := range b.Size {
		b.copy(room.Block(distance), b.Src.Block(b.next(distance)))
	}
	for d := 1; d < b.Size; d *= 2 {
		// pack calls move for each run of distances that have the bit d, with its place in a message.
		pack := func(message span, move func(run, packed span)) span {
			at := 0
			for first := d; first < b.Size; first += 2 * d {
				run := room.Blocks(first, min(first+d, b.Size))
				move(run, message.Slice(at, at+run.N))
				at += run.N
			}
			return message.Slice(0, at)
		}
		message := pack(out, func(run, packed span) { b.copy(packed, run) })
		b.send(b.next(d), message)
		b.receive(b.next(-d), in.Slice(0, message.N))
		pack(in, b.copy)
	}
	for distance := range b.Size {
		b.copy(b.Dst.Block(b.next(-distance)), room.Block(distance))
	}
}
