package tune

import (
	"slices"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/rules"
)

// The values that are tried for a parameter, as far as an algorithm takes them.
var (
	segments     = []int{16 << 10, 64 << 10, 256 << 10, 1 << 20}
	chunks       = []int{4 << 10, 8 << 10, 16 << 10, 32 << 10, 64 << 10}
	radices      = []int{3, 4, 8, 16}
	leaderGroups = []int{1, 2, 4, 8, 16, 32}
)

// candidates returns the algorithms worth timing at a point. Values that could only repeat another's steps are left out.
func (job layout) candidates(p rules.Stop) (list []string) {
	for _, name := range p.Layer.Algorithms(p.Kind) {
		with := func(value int) string { return name + ":" + config.ExactSize(value) }
		values, most := radices, p.Ranks
		switch {
		case p.Layer == rules.Leaders:
			values, most = leaderGroups, job.ranks/job.nodes
		case p.Layer == rules.Node:
			values, most = chunks, rules.Size(p.Query)
		case canRun(p, with(segments[0])):
			values, most = segments, p.Bytes
		}
		list = append(list, name)
		for _, value := range values {
			if value <= most {
				list = append(list, with(value))
			}
		}
	}
	return slices.DeleteFunc(list, func(algorithm string) bool { return !canRun(p, algorithm) })
}

// canRun reports whether a rule for the algorithm would be valid, and would be followed at the point.
func canRun(p rules.Stop, algorithm string) bool {
	book, err := rules.New([]coll.Rule{pin(p, algorithm)})
	if err != nil {
		return false
	}
	_, unfit := p.Layer.Choose(book, p.Query)
	return unfit == nil
}

// pin returns a rule for nothing but the point.
func pin(p rules.Stop, algorithm string) coll.Rule {
	return coll.Rule{Kind: p.Kind, Ranks: just(p.Ranks), Bytes: just(p.Bytes), Algorithm: algorithm}
}

func just(n int) coll.Range { return coll.Range{From: n, To: n} }
