package sm

import (
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
)

// The first rule that covers a call counts, if its algorithm fits. The last of each collective's fits every call.
func (component) Defaults() []coll.Rule {
	const kib, all = 1 << 10, plan.Unlimited
	crowded := func(kind coll.Kind, bytes int, algorithm string) coll.Rule {
		r := plan.Default(kind, all, bytes, algorithm)
		r.Crowded = true
		return r
	}
	rules := []coll.Rule{
		plan.Default(coll.Barrier, all, all, "shm_tree"),
		plan.Default(coll.Bcast, all, all, "shm_tree"),

		// This does the least work, and lets ranks run many calls ahead of others.
		crowded(coll.Reduce, 32*kib, "shm_tree"),
		// With two ranks the root reads no more in a tree than it would in slices.
		plan.Default(coll.Reduce, 2, all, "shm_tree"),
		plan.Default(coll.Reduce, 4, 16*kib, "shm_tree"),
		plan.Default(coll.Reduce, all, 8*kib, "shm_tree"),
		plan.Default(coll.Reduce, all, all, "shm_sliced"),

		// A short reduction gains more from a round less than from an even share of the work.
		plan.Default(coll.Allreduce, 2, 32*kib, "shm_tree"),
		plan.Default(coll.Allreduce, 4, 16*kib, "shm_tree"),
		plan.Default(coll.Allreduce, all, 8*kib, "shm_tree"),
		plan.Default(coll.Allreduce, all, all, "shm_sliced"),
		plan.Default(coll.ReduceScatter, all, all, "shm_sliced"),

		plan.Default(coll.Gather, 32, all, "shm_direct"),
		plan.Default(coll.Gather, all, 64, "shm_tree"),
		plan.Default(coll.Gather, all, all, "shm_direct"),
		plan.Default(coll.Gatherv, all, all, "shm_direct"),

		plan.Default(coll.Scatter, all, kib, "shm_packed"),
		plan.Default(coll.Scatter, all, all, "shm_direct"),
		plan.Default(coll.Scatterv, all, all, "shm_direct"),

		// Where every rank both writes and reads, none waits for a pipeline to fill, and fewer chunks cost less.
		plan.Default(coll.Allgather, radix, all, "shm_direct:64K"),
		plan.Default(coll.Allgather, all, 64*kib, "shm_tree"),
		plan.Default(coll.Allgather, all, all, "shm_direct:64K"),

		plan.Default(coll.Alltoall, all, 16*kib, "shm_packed"),
		plan.Default(coll.Alltoall, all, all, "shm_paired:64K"),
		plan.Default(coll.Alltoallv, all, all, "shm_paired"),
	}
	for _, scan := range []coll.Kind{coll.Scan, coll.Exscan} {
		rules = append(rules, crowded(scan, 32, "shm_direct"), crowded(scan, all, "shm_chain"),
			plan.Default(scan, radix, kib, "shm_direct"), plan.Default(scan, all, all, "shm_doubling"))
	}
	return rules
}
