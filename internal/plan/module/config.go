package module

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/agree"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/plan"
)

// CheckRank returns an error unless a config's Rank and Size make sense.
func CheckRank(rank, size, most int) error {
	if size < 1 || size > most || rank < 0 || rank >= size {
		return fault.Argument("Rank is %d and Size is %d; Size must be from 1 to %d, and Rank from 0 to Size-1", rank, size, most)
	}
	return nil
}

// NewHistory returns that of a rank whose peers are all on the named host.
func NewHistory(rank, size int, host string) *agree.History {
	return &agree.History{Record: new(agree.Record), Rank: rank, Size: size, Blame: func(rank int, kind error, format string, args ...any) error {
		return &fault.RankError{Rank: rank, Host: host, Err: fault.New(kind, format, args...)}
	}}
}

// Compile reads a config's rules, in which a zero range is an open one.
func Compile[C plan.Component](component C, rules []coll.Rule) (*plan.Table[C], error) {
	rules = slices.Clone(rules)
	for i := range rules {
		r, open := &rules[i], plan.UpTo(plan.Unlimited)
		r.Ranks, r.Bytes, r.Origin = cmp.Or(r.Ranks, open), cmp.Or(r.Bytes, open), cmp.Or(r.Origin, fmt.Sprintf("Rules[%d]", i))
		if err := checkKind(r.Kind); err != nil {
			return nil, fmt.Errorf("%s: %w", r.Origin, err)
		}
		r.Kind = plan.Ruled(r.Kind)
		switch known := component.Algorithms(r.Kind); {
		case !slices.Contains(known, plan.NameOf(r.Algorithm)):
			return nil, fault.Argument("%s: %q names no algorithm for %v; choose from %s", r.Origin, r.Algorithm, r.Kind, strings.Join(known, ", "))
		case r.Ranks.From > r.Ranks.To || r.Bytes.From > r.Bytes.To:
			return nil, fault.Argument("%s: a range ends before it starts; one that is open ends at math.MaxInt", r.Origin)
		}
	}
	return plan.Compile(component, rules)
}

// Warner returns a function that logs a stall.
func Warner(logger *slog.Logger) func(text string) {
	return func(text string) { cmp.Or(logger, slog.Default()).Warn("tutti: " + text) }
}
