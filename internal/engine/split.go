package engine

import (
	"cmp"
	"context"
	"slices"
	"unsafe"

	"github.com/tutti/tutti/internal/coll"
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

// Rules returns those that the communicator follows.
func (c *Comm) Rules() *rules.Book { return c.book }

func (c *Comm) split(ctx context.Context, color, key int, book *rules.Book) (*Comm, error) {
	type choice struct{ color, key, rank int }
	choices, err := allgather(ctx, c, choice{color, key, c.rank})
	if err != nil {
		return nil, err
	}
	choices = slices.DeleteFunc(choices, func(other choice) bool { return other.color != color || color < 0 })
	slices.SortStableFunc(choices, func(a, b choice) int { return cmp.Compare(a.key, b.key) })
	var (
		members ranks.List
		d       draft
		own     ticket
	)
	for _, other := range choices {
		members.Append(c.members.At(other.rank))
	}
	if color >= 0 {
		d = draft{c.process.rosterOf(members), c.wire, book}
		own = c.process.ticketFor(d.roster)
	}
	all, err := allgather(ctx, c, own)
	if err != nil {
		return nil, err // others may have joined, so what the ticket holds stays
	}
	var made *Comm
	if color >= 0 {
		made, err = c.process.form(d, func(founder int) ticket { return all[choices[founder].rank] })
	}
	// A call may fail on some ranks only. After this one, any rank on which Split fails can tell those that go on.
	if err := c.runOwn(ctx, coll.Call{Kind: coll.Barrier}); err != nil {
		return nil, made.renounce(err)
	}
	return made, err
}

// allgather returns each rank's value, which must hold no pointers.
func allgather[T any](ctx context.Context, c *Comm, value T) ([]T, error) {
	values := make([]T, c.size)
	values[c.rank] = value
	all := coll.Buffer{Bytes: Bytes(values), Each: int(unsafe.Sizeof(value))}
	return values, c.runOwn(ctx, coll.Call{Kind: coll.Allgather, InPlace: true, Dst: all, Src: coll.Buffer{Bytes: all.Block(c.rank)}})
}

// runOwn makes a call for the engine's own ends.
func (c *Comm) runOwn(ctx context.Context, call coll.Call) error {
	if err := c.Usable(); err != nil {
		return err
	}
	c.call = call
	c.call.Internal = true
	return c.run(ctx)
}
