package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/internal/rules"
)

// Split returns a communicator of the ranks that give the same color, ordered by key and then by rank.
// It returns nil for a negative color.
func (c *Comm) Split(ctx context.Context, color, key int) (*Comm, error) {
	if err := c.Usable(); err != nil {
		return nil, err
	}
	return c.split(ctx, color, key, c.book)
}

// SplitNode returns a communicator of the ranks that are on this one's node, in their order.
func (c *Comm) SplitNode(ctx context.Context) (*Comm, error) {
	if err := c.Usable(); err != nil {
		return nil, err
	}
	return c.split(ctx, c.layout.Node(c.rank), 0, c.book)
}

// DupWith returns a communicator of the same ranks that follows other rules. All must give the same.
func (c *Comm) DupWith(ctx context.Context, book *rules.Book) (*Comm, error) {
	return c.split(ctx, 0, 0, book)
}

func (c *Comm) split(ctx context.Context, color, key int, book *rules.Book) (*Comm, error) {
	type choice struct{ color, key, rank int }
	choices, err := Allgather(ctx, c, choice{color, key, c.rank})
	if err != nil {
		return nil, err
	}
	choices = slices.DeleteFunc(choices, func(other choice) bool { return other.color != color || color < 0 })
	slices.SortStableFunc(choices, func(a, b choice) int { return cmp.Compare(a.key, b.key) })
	var (
		members ranks.List
		spec    Spec
		own     Location
	)
	for _, other := range choices {
		members.Append(c.members.At(other.rank))
	}
	if color >= 0 {
		spec = Spec{MembersOf(c.process, members), c.transport, book}
		own = locationFor(c.process, spec.Members)
	}
	all, err := Allgather(ctx, c, own)
	if err != nil {
		return nil, err // others may have joined, so what lies at the location stays
	}
	var made *Comm
	if color >= 0 {
		made, err = form(c.process, spec, func(first int) Location { return all[choices[first].rank] })
	}
	// A call may fail on some ranks only. After this one, any rank on which Split fails can tell those that go on.
	if err := c.RunOwn(ctx, coll.Call{Kind: coll.Barrier}); err != nil {
		return nil, made.discard(err)
	}
	return made, err
}
