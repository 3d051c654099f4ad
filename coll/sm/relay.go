package sm

import "github.com/tutti/tutti/internal/plan"

// A relay is a [plan.Relay]. Its leaders lend what they hold, though they use that memory again: before they do, they
// have fetched something that each reader posted after it had read.
type relay struct {
	slicing
	leaders team
	held    plan.Piece
}

func (b *builder) Relay(task *plan.Task, count int, held plan.Piece) plan.Relay {
	b.Task, b.fromTheLeft = *task, false
	b.relay = relay{b.slice(held.N, held.N/grain, 0), leaders(count), held}
	return &b.relay
}

func (r *relay) Reduce() {
	src := r.Src.InPieces(r.held.Advance)
	sums := src
	if r.Size > 1 {
		sums = r.room(src)
		r.up(sums, src, false)
	}
	r.handOver(r.held, r.leaders, sums, r.top, plan.NoLoan)
}

func (r *relay) FromRoot() {
	r.handOver(r.held, r.leaders, r.Dst.InPieces(r.held.Advance), single(int(r.position[r.Root])), plan.NoLoan)
}

func (r *relay) ToRoot() {
	r.handOver(r.Dst.InPieces(r.held.Advance), single(int(r.position[r.Root])), r.held, r.leaders, plan.LendShared)
}

func (r *relay) ToAll() {
	dst := r.Dst.InPieces(r.held.Advance)
	r.handOver(dst, r.top, r.held, r.leaders, plan.LendShared)
	r.down(dst, false, false)
}
