package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tutti/tutti/cmd/tutti/internal/report"
	"github.com/tutti/tutti/cmd/tutti/internal/tune"
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/engine/profile"
	"github.com/tutti/tutti/internal/rules"
)

const (
	mostProfiledCalls = 8
	leastProfiledCost = 0.02     // of the costliest call's
	largestTunedSize  = 1 << 30  // as in package tune
	modestCrossing    = 64 << 20 // the most that a call which the program never made may take on a rank
)

// A profiledCall is a collective and a size, as tutti tune counts it. The size is 0 if there is none.
type profiledCall struct {
	kind coll.Kind
	size int
}

func (c profiledCall) buffer(ranks int) int {
	if slices.Contains([]coll.Kind{coll.Allgather, coll.Alltoall, coll.ReduceScatter, coll.Gather, coll.Scatter}, c.kind) {
		return c.size * ranks
	}
	return c.size
}

// useProfile fills in the collectives and the sizes that the command line has left open, and says which.
func (t *tuneCommand) useProfile(ranks int, log io.Writer) error {
	if t.profile == "" {
		return nil
	}
	r, err := report.Load(t.profile)
	if err != nil {
		return err
	}
	calls := costliestCalls(r.Profiles[0], t.cfg.Kinds)
	if len(calls) == 0 && len(t.cfg.Kinds) == 0 {
		return fmt.Errorf("%s has no call to tune for, since neighbourhood collectives and most v-forms have only one algorithm; leave out --profile, or name the collectives", t.profile)
	}
	for _, c := range takeCalls(&t.cfg, calls, ranks) {
		fmt.Fprintf(log, "tutti: leaving out %v of %s, which would take too much memory beside the others; name it in another run\n", c.kind, config.FormatSize(c.size))
	}
	var kinds, sizes []string
	for _, kind := range t.cfg.Kinds {
		kinds = append(kinds, kind.String())
	}
	for _, size := range t.cfg.Sizes {
		sizes = append(sizes, config.ExactSize(size))
	}
	fmt.Fprintf(log, "tutti: from %s: %s at %s\n", t.profile, strings.Join(kinds, ","), cmp.Or(strings.Join(sizes, ","), "the usual sizes"))
	return nil
}

// costliestCalls goes by the time moving data, since no algorithm shortens the wait for a late rank.
func costliestCalls(s *report.Summary, only []coll.Kind) (calls []profiledCall) {
	cost := map[profiledCall]float64{}
	for _, row := range s.Collectives {
		call, ok := tunableCall(row)
		if !ok || len(only) > 0 && !slices.Contains(only, call.kind) {
			continue
		}
		if _, known := cost[call]; !known {
			calls = append(calls, call)
		}
		cost[call] += row.Moving
	}
	slices.SortStableFunc(calls, func(a, b profiledCall) int { return cmp.Compare(cost[b], cost[a]) })
	if cheap := slices.IndexFunc(calls, func(c profiledCall) bool { return cost[c] < leastProfiledCost*cost[calls[0]] }); cheap >= 0 {
		calls = calls[:cheap]
	}
	return calls[:min(len(calls), mostProfiledCalls)]
}

func tunableCall(row report.Collective) (profiledCall, bool) {
	kind, err := rules.ParseKind(strings.TrimSuffix(profile.Blocking(row.Name), "_block"))
	if err != nil || !report.Servable(row.Key) || row.Ranks < 2 || kind == coll.Gatherv || kind == coll.Scatterv || kind == coll.Alltoallv {
		return profiledCall{}, false
	}
	size := row.Bytes
	if kind == coll.ReduceScatter && size > 0 {
		size = max(1, size/row.Ranks) // it is counted by its whole input, and tuned by one block
	}
	return profiledCall{kind, min(size, largestTunedSize)}, true
}

// takeCalls returns those that it leaves out. The tuner times every collective at every size, so a long bcast
// beside a short alltoall would make an alltoall that no machine has room for.
func takeCalls(cfg *tune.Config, calls []profiledCall, ranks int) (left []profiledCall) {
	kindsOpen, sizesOpen, room := len(cfg.Kinds) == 0, len(cfg.Sizes) == 0, modestCrossing
	for _, c := range calls {
		kinds, sizes := cfg.Kinds, cfg.Sizes
		if kindsOpen && !slices.Contains(kinds, c.kind) {
			kinds = append(kinds, c.kind)
		}
		if sizesOpen && c.size > 0 && !slices.Contains(sizes, c.size) {
			sizes = append(sizes, c.size)
		}
		largest, allowed := slices.Max(append([]int{0}, sizes...)), max(room, c.buffer(ranks))
		isHuge := func(kind coll.Kind) bool { return profiledCall{kind, largest}.buffer(ranks) > allowed }
		if sizesOpen && slices.ContainsFunc(kinds, isHuge) {
			left = append(left, c)
		} else {
			cfg.Kinds, cfg.Sizes, room = kinds, sizes, allowed
		}
	}
	return left
}
