package sm

import "github.com/tutti/tutti/internal/plan"

// A reduction works on a window of the data in each round. Going up the tree, each team cuts the window into slices,
// and the owner of a slice folds it from the owners in the team's parts. Going down, those fetch the results. So a rank
// deals with a few others at each level, and a level moves as many bytes as its teams have parts. A team has as many
// owners as it can without slices getting short; with one, that is a plain tree.

// grain is the least slice. A shorter one costs more in hand-overs than it saves in work.
const grain = 4 << 10

// A slicing is a reduction that is being planned.
type slicing struct {
	*builder
	*tree
	window int // its length in the first round
	root   int // is an owner in each of its teams
}

// slice returns a slicing in which no team has more than so many owners.
func (b *builder) slice(window, most, root int) slicing {
	s := slicing{builder: b, tree: b.tree(near), window: window, root: root}
	if b.fromTheLeft {
		s.tree = b.tree(flat)
	} else if b.Ordered {
		s.tree = b.tree(ordered)
	}
	if b.node.Crowding > 1 { // a few owners for each CPU keep them all busy, and more only wait for each other
		most = min(most/4, 4*plan.DivideUp(b.node.Size, b.node.Crowding))
	}
	s.top.appoint(max(1, min(most, window/b.Src.Unit)))
	return s
}

// appoint gives the team, and all below it, as many owners as are a multiple of each part's and no more than most.
func (t *team) appoint(most int) {
	for i := range t.teams {
		if !t.teams[i].alone() {
			t.teams[i].appoint(most)
		}
	}
	t.owners = t.fewest() * min(t.parts(), most/t.fewest())
}

// fewest returns the least number of owners in any part.
func (t *team) fewest() int {
	fewest := t.part(0).owners
	for i := range t.teams {
		fewest = min(fewest, t.teams[i].owners)
	}
	return fewest
}

// leaders stands for so many members, spread over the node, in the place of a team.
func leaders(count int) team { return team{owners: count} }

// owner returns who has a team's ith slice. If its parts are alike, that lies within the owner's slice in its part.
func (s *slicing) owner(t team, i int) int {
	if t.to == 0 {
		return plan.Leader(i, t.owners, s.Size)
	}
	for !t.alone() {
		fewest := t.fewest()
		ways := t.owners / fewest
		t = t.part((t.partWith(s.position[s.root]) + i%ways) % t.parts())
		i = i / ways * t.owners / fewest
	}
	return int(s.order[t.from])
}

// A share is some bytes of the window.
type share struct{ from, to int }

func (s *slicing) share(i, of int) share {
	return share{plan.Edge(i, of, s.window, s.Src.Unit), plan.Edge(i+1, of, s.window, s.Src.Unit)}
}

// own returns this rank's share in a team, if it has one.
func (s *slicing) own(t team) (share, bool) {
	for i := range t.owners {
		if s.owner(t, i) == s.Rank {
			return s.share(i, t.owners), true
		}
	}
	return share{}, false
}

// A meeting is the bytes of the window that two shares have in common.
type meeting struct {
	member   int // has the other share,
	start    int // which begins here
	from, to int
}

// meetings yields those of a share with the slices of a team.
func (s *slicing) meetings(own share, t team) func(yield func(meeting) bool) {
	return func(yield func(meeting) bool) {
		for i := range t.owners {
			other := s.share(i, t.owners)
			m := meeting{start: other.from, from: max(own.from, other.from), to: min(own.to, other.to)}
			if m.from < m.to || s.window == 0 {
				if m.member = s.owner(t, i); !yield(m) {
					return
				}
			}
		}
	}
}

// An audience is who reads a share.
type audience struct {
	plan.Readers
	kept meeting // the part that this rank needs itself
}

func (s *slicing) invite(a *audience, own share, t team) {
	for m := range s.meetings(own, t) {
		if m.member == s.Rank {
			a.kept = m
		} else {
			a.Readers[0].Add(m.member)
		}
	}
}

// offer posts a share of a window, if anybody reads it. With hole, they do not read what this rank keeps.
func (s *slicing) offer(number int, window plan.Piece, own share, a *audience, l plan.Loan, hole bool) {
	if a.Readers == (plan.Readers{}) {
		return
	}
	from, to := own.from, own.to
	if step := s.post(number, window.Slice(from, to), a.Readers, l); hole && a.kept.to > 0 {
		step.HoleFrom, step.HoleTo = a.kept.from-from, a.kept.to-from
	}
}

// collect brings this rank's share of a window from the owners in a team, of which it may be one.
func (s *slicing) collect(number int, to, from plan.Piece, own share, t team) {
	for m := range s.meetings(own, t) {
		if m.member == s.Rank {
			s.Copy(to.Slice(m.from, m.to), from.Slice(m.from, m.to))
		} else {
			s.fetch(to.Slice(m.from, m.to), m.member, number, m.from-m.start)
		}
	}
}

// handOver moves a window from the owners in one team to those in another.
func (s *slicing) handOver(to plan.Piece, takers team, from plan.Piece, givers team, l plan.Loan) {
	s.number(1)
	if own, ok := s.own(givers); ok {
		var a audience
		s.invite(&a, own, takers)
		s.offer(0, from, own, &a, l, true)
	}
	if own, ok := s.own(takers); ok {
		s.collect(0, to, from, own, givers)
	}
}

// up reduces a window of input, so that the top team's owners have their slices in sums. With exchange, the owners in
// each of its parts have them, since they all fold the same operands: that saves a level on the way down.
func (s *slicing) up(sums, input plan.Piece, exchange bool) {
	s.number(s.top.level + 1)
	path, loan := s.path(s.teams[:0], s.Rank), s.lendInput(plan.LendShared)
	if s.top.level == 0 && !exchange && input.Place == sums.Place {
		loan = plan.LendShared // a slice is overwritten only with the result of whoever read it
	}
	for _, t := range path {
		part := t.part(t.partWith(s.position[s.Rank]))
		exchanges, folders := exchange && t.level == s.top.level, t
		if exchanges {
			folders = part
		}
		if own, ok := s.own(part); ok {
			var a audience
			if s.invite(&a, own, folders); exchanges {
				s.inviteParts(&a, own, t, false)
			}
			s.offer(t.level, input, own, &a, loan, !exchanges)
		}
		if own, ok := s.own(folders); ok {
			s.fold(sums, input, own, t)
		}
		input, loan = sums, plan.NoLoan
	}
}

func (s *slicing) inviteParts(a *audience, own share, t team, onlyRoots bool) {
	for i := range t.parts() {
		if part := t.part(i); !onlyRoots || part.has(s.position[s.root]) {
			s.invite(a, own, part)
		}
	}
}

// fold reduces a share from a team's parts, in their order.
func (s *slicing) fold(sums, input plan.Piece, own share, t team) {
	from, to := own.from, own.to
	operand := func(area plan.Area, m meeting) plan.Piece {
		if m.member == s.Rank {
			return input.Slice(m.from, m.to)
		}
		return s.take(area, sums.Slice(m.from, m.to), m.member, t.level, m.from-m.start)
	}
	partial := sums
	if sums.Place == input.Place && (t.parts() > 2 || t.teams != nil) {
		partial = s.room(sums.Slice(from, to)).Slice(-from, s.window-from) // or this rank's operand would be lost
	}
	left := partial
	for first := range s.meetings(own, t.part(0)) {
		if first.from == from && first.to == to {
			left = operand(plan.Left, first).Slice(-from, s.window-from)
		} else {
			s.Copy(partial.Slice(first.from, first.to), operand(plan.Left, first))
		}
	}
	for i := 1; i < t.parts(); i++ {
		if i == t.parts()-1 {
			partial = sums
		}
		for m := range s.meetings(own, t.part(i)) {
			s.reduce(partial.Slice(m.from, m.to), left.Slice(m.from, m.to), operand(plan.Right, m))
		}
		left = partial
	}
}

// down brings the results from the top team's owners to all ranks, or only to the root. This rank's slices are in sums.
// With exchanged, it starts a level lower.
func (s *slicing) down(sums plan.Piece, exchanged, onlyRoot bool) {
	top := s.top.level
	if exchanged {
		top--
	}
	s.number(top + 1)
	defer s.recallLoans(len(s.Plan.Loop))
	path := s.path(s.teams[:0], s.Rank)
	for i := len(path) - 1; i >= 0; i-- {
		t, root := path[i], s.position[s.root]
		if t.level > top || onlyRoot && !t.has(root) {
			continue
		}
		if own, ok := s.own(t); ok {
			var a audience
			s.inviteParts(&a, own, t, onlyRoot)
			s.offer(top-t.level, sums, own, &a, plan.LendShared, false)
		}
		part := t.part(t.partWith(s.position[s.Rank]))
		if own, ok := s.own(part); ok && (!onlyRoot || part.has(root)) {
			s.collect(top-t.level, sums, sums, own, t)
		}
	}
}

// recallLoans takes back those, from a step on, of data that is fetched again. That happens where a team's parts are unlike.
func (s *slicing) recallLoans(first int) {
	steps := s.Plan.Loop[first:]
	for i := range steps {
		lent := plan.Piece{Place: steps[i].A, Run: steps[i].Run}
		for _, later := range steps[i+1:] {
			if later.Verb == plan.Fetch && lent.Overlaps(plan.Piece{Place: later.To, Run: later.Run}) {
				steps[i].Loan = plan.NoLoan
			}
		}
	}
}
