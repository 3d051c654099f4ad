package ranks

import "sort"

// A Layout says which node each rank of a job or a communicator is on. It never changes.
type Layout struct {
	Nodes        []List // each in rising order, and all in the order of their first ranks
	Size         int
	Fewest, Most int  // ranks on a node
	InOrder      bool // each node's ranks are consecutive

	nodeOf []int32 // nil if the ranks are in order, or dealt out in turn
}

// NewLayout returns the layout of nodes that between them have all ranks from 0.
func NewLayout(nodes []List) *Layout {
	l := &Layout{Nodes: nodes, Fewest: nodes[0].n, InOrder: true}
	inTurn := true
	for node, its := range nodes {
		l.InOrder, inTurn = l.InOrder && its.IsSpaced(l.Size, 1), inTurn && its.IsSpaced(node, len(nodes))
		l.Size, l.Fewest, l.Most = l.Size+its.n, min(l.Fewest, its.n), max(l.Most, its.n)
	}
	if !l.InOrder && !inTurn {
		l.nodeOf = make([]int32, l.Size)
		for node, its := range nodes {
			for _, rank := range its.All() {
				l.nodeOf[rank] = int32(node)
			}
		}
	}
	return l
}

// Even returns the layout of consecutive ranks that are spread over some nodes as evenly as they can be.
func Even(size, nodes int) *Layout {
	lists := make([]List, nodes)
	for node := range lists {
		first, next := (node*size+nodes-1)/nodes, ((node+1)*size+nodes-1)/nodes
		lists[node] = Spaced(first, 1, next-first)
	}
	return NewLayout(lists)
}

// Node returns the one that a rank is on.
func (l *Layout) Node(rank int) int {
	switch {
	case l.InOrder:
		return sort.Search(len(l.Nodes), func(node int) bool { return l.Nodes[node].At(0) > rank }) - 1
	case l.nodeOf != nil:
		return int(l.nodeOf[rank])
	}
	return rank % len(l.Nodes)
}

// Place returns a rank's node, and its index among that node's ranks.
func (l *Layout) Place(rank int) (node, index int) {
	node = l.Node(rank)
	return node, l.Nodes[node].Index(rank)
}

// Among returns the layout of a communicator of some of l's ranks.
func (l *Layout) Among(members List) *Layout {
	if members.n == l.Size && members.IsSpaced(0, 1) {
		return l
	}
	var nodes []List
	places := map[int]int{}
	for i, member := range members.All() {
		node := l.Node(member)
		place, known := places[node]
		if !known {
			place, places[node], nodes = len(nodes), len(nodes), append(nodes, List{})
		}
		nodes[place].Append(i)
	}
	return NewLayout(nodes)
}
