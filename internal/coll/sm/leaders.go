package sm

import "github.com/tutti/tutti/internal/coll/plan"

// A Relay is the node's part in a call across nodes: it brings each window of the data to some leaders, which have a
// slice of it each, or from them.
type Relay struct {
	slicing
	leaders team
	held    plan.Piece
}

// Relay returns one for a task among the node's members. Held is where this rank has its slice if it is a leader, given
// as the place that the whole window would have.
func (b *Builder) Relay(task *plan.Task, count int, held plan.Piece) Relay {
	b.Task = *task
	return Relay{b.slice(held.N, held.N/grain, 0), leaders(count), held}
}

// Reduce brings the leaders the reduction of the members' inputs.
func (r *Relay) Reduce() {
	src := r.Src.InPieces(r.held.Advance)
	sums := src
	if r.Size > 1 {
		sums = r.room(src)
		r.up(sums, src, false)
	}
	r.handOver(r.held, r.leaders, sums, r.top)
}

// FromRoot brings the leaders the root's data.
func (r *Relay) FromRoot() {
	r.handOver(r.held, r.leaders, r.Dst.InPieces(r.held.Advance), single(int(r.position[r.Root])))
}

// ToRoot brings the root the leaders' data.
func (r *Relay) ToRoot() {
	r.handOver(r.Dst.InPieces(r.held.Advance), single(int(r.position[r.Root])), r.held, r.leaders)
}

// ToAll brings all members the leaders' data.
func (r *Relay) ToAll() {
	dst := r.Dst.InPieces(r.held.Advance)
	r.handOver(dst, r.top, r.held, r.leaders)
	r.down(dst, false, false)
}
