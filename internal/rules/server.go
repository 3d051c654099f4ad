package rules

import (
	"fmt"
	"slices"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
)

// A Server says whether, inside an MPI, a call is left to the host.
type Server bool

// Fits is true of any call.
func (Server) Fits(plan.Query) bool { return true }

// servers are the two that can make a call, as a [plan.Component].
type servers struct{ plan.Sealed }

func (servers) Algorithms(coll.Kind) []string { return []string{"host", "tutti"} }

func (servers) Defaults() (rules []coll.Rule) {
	for _, kind := range Kinds() {
		rules = append(rules, plan.Default(kind, plan.Unlimited, plan.Unlimited, "tutti"))
	}
	return rules
}

func (s servers) Parse(kind coll.Kind, text string) (plan.Choice, error) {
	if !slices.Contains(s.Algorithms(kind), text) {
		return nil, fmt.Errorf("%q takes no parameter", text)
	}
	return Server(text == "host"), nil
}
