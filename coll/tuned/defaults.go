package tuned

import (
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
)

const (
	kib       = 1 << 10
	mib       = 1 << 20
	unlimited = plan.Unlimited
)

// defaults are the default rules. A call gets the first algorithm that fits it, among the rows whose limits it does not
// pass. See plan.Query for the length that counts. The limits suit TCP, where a message costs as much as some tens
// of kilobytes do. Two ranks have rows of their own, since no tree or pipeline shortens their one link.
var defaults = [...]struct {
	kinds        plan.KindSet
	ranks, bytes int
	algorithm    string
}{
	{barrier, 3, unlimited, "dissemination:3"},
	{barrier, unlimited, unlimited, "dissemination"},

	{bcast, 2, unlimited, "knomial"},
	{bcast, unlimited, 4 * kib, "knomial:4"},
	{bcast, unlimited, 128 * kib, "knomial"},
	{bcast, 4, unlimited, "chain"},
	{bcast, 16, 2 * mib, "scatter_allgather"},
	{bcast, 16, unlimited, "chain"},
	{bcast, 64, 8 * mib, "scatter_allgather"},
	{bcast, 64, unlimited, "chain"},
	{bcast, unlimited, unlimited, "scatter_allgather"},

	{reduce, 2, 512 * kib, "knomial"},
	{reduce, 2, unlimited, "binary_tree:256K"},
	{reduce, unlimited, 4 * kib, "knomial:4"},
	{reduce, unlimited, 128 * kib, "knomial"},
	{reduce, 4, unlimited, "chain"},
	{reduce, 16, 2 * mib, "scatter_gather"},
	{reduce, 16, unlimited, "chain"},
	{reduce, 64, 8 * mib, "scatter_gather"},
	{reduce, 64, unlimited, "chain"},
	{reduce, unlimited, unlimited, "binary_tree"},

	{allreduce, 2, 256 * kib, "recursive_doubling"},
	{allreduce, 2, unlimited, "ring:512K"},
	{allreduce, unlimited, 4 * kib, "recursive_doubling:4"},
	{allreduce, unlimited, 32 * kib, "recursive_doubling"},
	{allreduce, 8, 512 * kib, "circulant"},
	{allreduce, 8, unlimited, "ring"},
	{allreduce, 64, 4 * mib, "circulant"},
	{allreduce, 64, unlimited, "ring"},
	{allreduce, unlimited, 16 * mib, "circulant"},
	{allreduce, unlimited, 16 * mib, "rabenseifner"},
	{allreduce, unlimited, unlimited, "double_tree"},

	{reduceScatter, 8, 512 * kib, "circulant"},
	{reduceScatter, 8, unlimited, "ring"},
	{reduceScatter, 64, 4 * mib, "circulant"},
	{reduceScatter, 64, unlimited, "ring"},
	{reduceScatter, unlimited, 64 * mib, "circulant"},
	{reduceScatter, unlimited, unlimited, "ring"},
	{reduceScatter, unlimited, unlimited, "pairwise"},

	{scan | exscan, 2, 512 * kib, "recursive_doubling"},
	{scan | exscan, 2, unlimited, "chain:256K"},
	{scan | exscan, 16, 256 * kib, "recursive_doubling"},
	{scan | exscan, 16, unlimited, "chain"},
	{scan | exscan, unlimited, 4 * mib, "recursive_doubling"},
	{scan | exscan, unlimited, unlimited, "chain"},

	{gather | scatter, 8, unlimited, "linear"},
	{gather | scatter, unlimited, 8 * kib, "knomial:4"},
	{gather | scatter | gatherv | scatterv, unlimited, unlimited, "linear"},

	{allgather, 2, unlimited, "recursive_doubling"},
	{allgather, 4, 64 * kib, "recursive_doubling:4"},
	{allgather, 8, 256 * kib, "bruck"},
	{allgather, 8, unlimited, "ring"},
	{allgather, 64, 2 * mib, "bruck"},
	{allgather, 64, unlimited, "ring"},
	{allgather, unlimited, 16 * mib, "bruck"},
	{allgather, unlimited, unlimited, "ring"},

	{alltoall, 7, unlimited, "pairwise"},
	{alltoall, unlimited, 1 * kib, "bruck"},
	{alltoall | alltoallv, unlimited, unlimited, "pairwise"},
}

func (component) Defaults() (rules []coll.Rule) {
	for _, row := range defaults {
		for kind := range row.kinds.All() {
			if plan.Ruled(kind) == kind {
				rules = append(rules, plan.Default(kind, row.ranks, row.bytes, row.algorithm))
			}
		}
	}
	return rules
}
