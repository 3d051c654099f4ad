package sm

import "github.com/tutti/tutti/internal/plan"

// Exchange sends a block along each edge. A message's number is the index of its edge at the sender, so the steps grow
// with a rank's edges and not with the ranks.
func (b *builder) Exchange(task *plan.Task, g *plan.Graph) {
	b.Task, b.chunk = *task, plan.MostPosted
	b.number(g.Most)
	arriving := make([][]int, g.Most) // the incoming edges, by number
	for i, e := range g.From {
		if e.Peer >= 0 {
			arriving[e.Index] = append(arriving[e.Index], i)
		}
	}
	ahead := b.ahead(b.longestStaged(plan.LendAny, len(g.To)))
	for number, out := 0, 0; number < g.Most; number++ {
		for ; out < len(g.To) && out <= number+ahead; out++ {
			if peer, block := g.To[out], b.Src.Block(out); peer >= 0 && peer != b.Rank {
				b.post(out, b.inChunks(block), only(peer), plan.LendAny).Block = block.N
			}
		}
		for _, i := range arriving[number] {
			if peer, block := g.From[i].Peer, b.Dst.Block(i); peer == b.Rank {
				b.Copy(b.inChunks(block), b.inChunks(b.Src.Block(number)))
			} else {
				b.fetch(b.inChunks(block), peer, number, 0).Block = block.N
			}
		}
	}
}
