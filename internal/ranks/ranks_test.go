package ranks

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestListsAndLayoutsAgreeWithTables(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for trial := range 2000 {
		size, count := 1+random.IntN(40), 1+random.IntN(6)
		nodeOf := []func(int) int{
			func(rank int) int { return rank % count },
			func(rank int) int { return rank / count },
			func(rank int) int { return rank * rank % count },
		}[trial%3]
		var nodes []List
		var names []int
		for rank := range size {
			if !slices.Contains(names, nodeOf(rank)) {
				names, nodes = append(names, nodeOf(rank)), append(nodes, List{})
			}
			nodes[slices.Index(names, nodeOf(rank))].Append(rank)
		}
		members := random.Perm(size)[:1+random.IntN(size)]
		if trial%2 == 0 {
			slices.Sort(members)
		}
		list := Of(members...)
		layout := NewLayout(nodes).Among(list)
		for rank := range size {
			if list.Index(rank) != slices.Index(members, rank) {
				t.Fatalf("%v has %d at %d", members, rank, list.Index(rank))
			}
		}
		for i, member := range members {
			node, index := layout.Place(i)
			if list.At(i) != member || layout.Nodes[node].At(index) != i || nodeOf(members[layout.Nodes[node].At(0)]) != nodeOf(member) {
				t.Fatalf("trial %d: member %d of %v is at %d of node %d", trial, i, members, index, node)
			}
		}
	}
}

func TestRegularRanksAreOneRun(t *testing.T) {
	var l List
	for rank := 1 << 20; rank > 0; rank -= 3 {
		l.Append(rank)
	}
	if len(l.runs) != 1 {
		t.Errorf("%d runs", len(l.runs))
	}
}
