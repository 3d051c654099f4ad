package sm

import "github.com/tutti/tutti/internal/plan"

// treeBcast pipelines chunks down the tree.
func treeBcast(b *builder) {
	t := b.tree(near)
	b.passDown(t, t.path(b.teams[:0], b.Rank), b.inChunks(b.Dst.Span), b.Root)
}

// passDown hands data from the leader of the last of this rank's teams to all in it. A leader posts once, for all the
// teams that it leads.
func (b *builder) passDown(t *tree, path []team, data plan.Piece, root int) {
	b.number(1)
	var readers plan.Readers
	for i, team := range path {
		if leader := t.leader(team, root); leader != b.Rank {
			b.fetch(data, leader, 0, 0)
			break
		}
		for part := range team.parts() {
			if leader := t.leader(team.part(part), root); leader != b.Rank {
				readers[min(i, len(readers)-1)].Add(leader)
			}
		}
	}
	if readers != (plan.Readers{}) {
		b.post(0, data, readers, plan.LendShared)
	}
}
