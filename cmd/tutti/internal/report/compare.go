package report

import (
	"fmt"

	"github.com/tutti/tutti/internal/engine/profile"
)

// A Comparison is what a second run has saved over a first.
type Comparison struct {
	Warnings    []string           `json:"warnings"`
	Run         Change             `json:"run"`
	Classes     []ClassChange      `json:"classes"`
	Collectives []CollectiveChange `json:"collectives"` // the costliest first
}

// A Change is a time in both runs. Saved is negative if the second took longer.
type Change struct {
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	Saved  float64 `json:"saved"`
}

// A ClassChange is that of one class.
type ClassChange struct {
	Name profile.Class `json:"name"`
	Change
}

// A CollectiveChange is that of the calls of one size, on any communicator and whoever ran them.
type CollectiveChange struct {
	Name  string `json:"name"`
	Bytes int    `json:"bytes"`
	Change
	Moving Change `json:"moving"`
}

func change(before, after float64) Change { return Change{before, after, before - after} }

func compare(before, after *Summary) *Comparison {
	c := &Comparison{Warnings: differences(before, after), Run: change(before.Seconds, after.Seconds), Collectives: bySize(before, after)}
	for i, class := range before.Classes {
		c.Classes = append(c.Classes, ClassChange{class.Name, change(class.Seconds, after.Classes[i].Seconds)})
	}
	return c
}

func differences(before, after *Summary) []string {
	warnings := []string{}
	if before.Program != after.Program {
		warnings = append(warnings, fmt.Sprintf("the profiles are of different programs, %s and %s", clip(before.Program), clip(after.Program)))
	}
	if before.Ranks != after.Ranks {
		warnings = append(warnings, fmt.Sprintf("the profiles have different numbers of ranks, %d and %d", before.Ranks, after.Ranks))
	}
	if before.OnlyCollectives != after.OnlyCollectives {
		warnings = append(warnings, "one profile has only collectives, so the other classes cannot be compared")
	}
	return warnings
}

func bySize(before, after *Summary) []CollectiveChange {
	type times struct{ all, moving [2]float64 }
	var keys []profile.Key
	sums := map[profile.Key]*times{}
	for run, s := range []*Summary{before, after} {
		for _, c := range s.Collectives {
			key := profile.Key{Name: c.Name, Bytes: c.Bytes}
			if sums[key] == nil {
				keys, sums[key] = append(keys, key), new(times)
			}
			sums[key].all[run] += c.Seconds
			sums[key].moving[run] += c.Moving
		}
	}
	changes := make([]CollectiveChange, len(keys))
	for i, key := range keys {
		t := sums[key]
		changes[i] = CollectiveChange{key.Name, key.Bytes, change(t.all[0], t.all[1]), change(t.moving[0], t.moving[1])}
	}
	profile.CostliestFirst(changes, func(c CollectiveChange) float64 { return max(c.Before, c.After) })
	return changes
}
