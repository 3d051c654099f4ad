package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
)

// Algorithms returns the names of those that some collectives have, sorted.
func Algorithms(kinds ...coll.Kind) (names []string) {
	for _, l := range Layers {
		for _, kind := range kinds {
			names = append(names, l.Algorithms(kind)...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Kinds returns the collectives that have rules of their own.
func Kinds() (kinds []coll.Kind) {
	for kind := range plan.Kinds {
		if plan.Ruled(kind) == kind {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// ParseKind reads a collective's name, and returns the collective whose rules it goes by.
func ParseKind(name string) (coll.Kind, error) {
	var names []string
	for kind := range plan.Kinds {
		if kind.String() == canonical(name) {
			return plan.Ruled(kind), nil
		}
		names = append(names, kind.String())
	}
	return 0, fmt.Errorf("%q is not a collective; choose from %s", strings.TrimSpace(name), strings.Join(names, ", "))
}

// canonical returns a name as the tables spell it.
func canonical(name string) string {
	return strings.ToLower(strings.Join(strings.Fields(strings.ReplaceAll(name, "-", " ")), "_"))
}

// canonicalAlgorithm is canonical for a name that may have a parameter.
func canonicalAlgorithm(text string) string {
	name, parameter, given := strings.Cut(text, ":")
	if !given {
		return canonical(name)
	}
	return canonical(name) + ":" + strings.ToUpper(strings.TrimSpace(parameter))
}
