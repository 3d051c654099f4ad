package planner_test

import (
	"testing"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/plan/planner"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/internal/rules"
)

func TestOnlyTheLatestPlansAreKept(t *testing.T) {
	book, err := rules.New(nil)
	if err != nil {
		t.Fatal(err)
	}
	const kept = planner.MostPlans
	p := planner.New(planner.Config{Layout: ranks.Even(4, 4), Rules: &book.Tables})
	reused := func(bytes int) bool {
		return p.Shaped(plan.Even(plan.Query{Kind: coll.Bcast, Ranks: 4, Bytes: bytes}, 0)).Reused
	}
	for bytes := range kept + 1 {
		if reused(bytes) {
			t.Fatalf("the first plan for %d bytes is an old one", bytes)
		}
	}
	if second, first := reused(1), reused(0); !second || first {
		t.Errorf("of %d plans, the first is kept: %v, and the second: %v", kept+1, first, second)
	}
}
