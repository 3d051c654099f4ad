package plan

import "github.com/tutti/tutti/coll"

// Neighbor is the kind of a neighbourhood collective, which only an MPI asks for. Its Src lists a block for each of a
// rank's outgoing edges, and its Dst one for each incoming edge. Empty blocks make the two lists equally long.
const Neighbor = Kinds

// Width returns the length of a call's lists of blocks, among so many ranks.
func Width(call *coll.Call, size int) int {
	if call.Kind == Neighbor {
		return len(call.Src.Blocks)
	}
	return size
}

// A Graph is one member's edges. A peer is a member, or negative for an edge that leads nowhere.
type Graph struct {
	To   []int
	From []Source
	Most int // outgoing edges that any member has
}

// A Source is where an incoming edge starts.
type Source struct {
	Peer  int
	Index int // among the peer's outgoing edges
}
