package sm

import (
	"cmp"
	"slices"

	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/topo"
)

// radix is the most parts of a team, and so the most ranks that one deals with at any level.
const radix = 8

// Where ranks take turns on CPUs, each level of a tree costs a turn of them all, which outweighs any number of reads.
func radixOn(n *plan.Node) int { return radix * n.Crowding }

// A shape is a way to nest the members.
type shape int

const (
	near    shape = iota // by cache, NUMA domain and socket
	ordered              // likewise, but every team is a run of ranks
	flat                 // in one team
	shapes
)

// A tree nests the members in teams. Up to radix members form a single one. One tree serves all roots, with the same
// order of operands.
type tree struct {
	top      team
	order    []uint16 // the members; every team is a run of them
	position []uint16 // each member's index in order
}

// A team is the members at the positions from one up to another. A single member is a team with no parts.
type team struct {
	from, to int
	level    int    // above that of any part
	teams    []team // its parts, or nil if they are single members
	owners   int    // of slices, in the reduction that is being planned
}

func (t *team) parts() int {
	if t.teams == nil {
		return t.to - t.from
	}
	return len(t.teams)
}

func (t *team) part(i int) team {
	if t.teams == nil {
		return single(t.from + i)
	}
	return t.teams[i]
}

func single(position int) team { return team{from: position, to: position + 1, level: -1, owners: 1} }

func (t *team) alone() bool { return t.to-t.from == 1 }

func (t *team) has(position uint16) bool { return t.from <= int(position) && int(position) < t.to }

// partWith returns the index of the part that has a position, or 0 if none has.
func (t *team) partWith(position uint16) int {
	if !t.has(position) {
		return 0
	}
	if t.teams == nil {
		return int(position) - t.from
	}
	return slices.IndexFunc(t.teams, func(part team) bool { return part.has(position) })
}

// leader returns the member that speaks for a team: the root if it is in it, and otherwise the first.
func (t *tree) leader(of team, root int) int {
	if of.has(t.position[root]) {
		return root
	}
	return int(t.order[of.from])
}

// path appends the teams of a member, from the smallest.
func (t *tree) path(teams []team, member int) []team {
	for at := t.top; !at.alone(); at = at.part(at.partWith(t.position[member])) {
		teams = append(teams, at)
	}
	slices.Reverse(teams)
	return teams
}

// tree returns the member's tree of a shape, which it plants on first use.
func (b *builder) tree(s shape) *tree {
	if b.node.Size <= radixOn(&b.node) {
		s = flat
	}
	if b.trees[s] == nil {
		b.trees[s] = plant(b.node, s)
	}
	return b.trees[s]
}

func plant(node plan.Node, s shape) *tree {
	t := &tree{order: make([]uint16, node.Size), position: make([]uint16, node.Size)}
	teams := make([]team, node.Size)
	for i := range node.Size {
		t.order[i], teams[i] = uint16(i), single(i)
	}
	if s == near {
		slices.SortStableFunc(t.order, func(i, j uint16) int {
			a, b := node.Domain(int(i)), node.Domain(int(j))
			return cmp.Or(cmp.Compare(a.Socket, b.Socket), cmp.Compare(a.NUMA, b.NUMA), cmp.Compare(a.Cache, b.Cache))
		})
	}
	for position, member := range t.order {
		t.position[member] = uint16(position)
	}
	if s == flat {
		t.top = team{to: node.Size}
		return t
	}
	for _, together := range []func(a, b topo.Domain) bool{
		func(a, b topo.Domain) bool { return a == b },
		func(a, b topo.Domain) bool { return a.Socket == b.Socket && a.NUMA == b.NUMA },
		func(a, b topo.Domain) bool { return a.Socket == b.Socket },
		func(_, _ topo.Domain) bool { return true },
	} {
		for before := 0; before != len(teams); {
			before = len(teams)
			teams = join(teams, radixOn(&node), func(a, b team) bool {
				return together(node.Domain(int(t.order[a.from])), node.Domain(int(t.order[b.from])))
			})
		}
	}
	t.top = teams[0]
	return t
}

// join divides each run of parts that belong together into even teams.
func join(parts []team, radix int, together func(a, b team) bool) (joined []team) {
	for first, end := 0, 1; first < len(parts); first, end = end, end+1 {
		for end < len(parts) && together(parts[first], parts[end]) {
			end++
		}
		run := parts[first:end]
		count := (len(run) + radix - 1) / radix
		for i := range count {
			joined = append(joined, teamOf(run[i*len(run)/count:(i+1)*len(run)/count]))
		}
	}
	return joined
}

func teamOf(parts []team) team {
	if len(parts) == 1 {
		return parts[0]
	}
	t := team{from: parts[0].from, to: parts[len(parts)-1].to}
	t.level = 1 + slices.MaxFunc(parts, func(a, b team) int { return a.level - b.level }).level
	if t.level > 0 {
		t.teams = slices.Clone(parts)
	}
	return t
}
