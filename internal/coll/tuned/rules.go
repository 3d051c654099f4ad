package tuned

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/coll"
	"github.com/tutti/tutti/internal/config"
)

// Rules choose the algorithm for each call.
type Rules = coll.Table[Choice]

// Compile returns the given rules, followed by the defaults.
func Compile(rules []coll.Rule) (*Rules, error) { return coll.Compile(Parse, rules, Defaults()) }

// Parse reads "name" or "name:parameter".
func Parse(kind coll.Kind, text string) (Choice, error) {
	name, number, given := strings.Cut(text, ":")
	i := slices.IndexFunc(algorithms[:], func(a algorithm) bool { return a.name == name && a.kinds.Has(kind) })
	if i < 0 {
		return Choice{}, fmt.Errorf("%v has no %s", kind, name)
	}
	p := algorithms[i].parameter
	if !given {
		return newChoice(&algorithms[i], p.usual), nil
	}
	value, err := config.ParseSize(number)
	switch {
	case p == none:
		return Choice{}, fmt.Errorf("%q: %s takes no parameter for %v", text, name, kind)
	case err != nil || value < p.least || value > p.most:
		return Choice{}, fmt.Errorf("%q: after the colon, %s takes %s, from %d to %d", text, name, p.what, p.least, p.most)
	}
	return newChoice(&algorithms[i], value), nil
}

// Fits reports whether the algorithm keeps the order of operands, if the call needs that.
func (c Choice) Fits(q coll.Query) bool { return c.order == keepsOrder || !q.Ordered }
