package tuned

import (
	"fmt"
	"hash/adler32"
	"slices"
	"strconv"
	"strings"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/plan"
)

// Parse reads "name" or "name:parameter".
func (component) Parse(kind coll.Kind, text string) (plan.Choice, error) {
	name, number, given := strings.Cut(text, ":")
	i := slices.IndexFunc(algorithms[:], func(a algorithm) bool { return a.name == name && a.kinds.Has(kind) })
	if i < 0 {
		return choice{}, fmt.Errorf("%v has no %s", kind, name)
	}
	p := algorithms[i].parameter
	if !given {
		return newChoice(&algorithms[i], p.usual), nil
	}
	value, err := config.ParseSize(number)
	switch {
	case p == none:
		return choice{}, fmt.Errorf("%q: %s takes no parameter for %v", text, name, kind)
	case err != nil || value < p.least || value > p.most:
		return choice{}, fmt.Errorf("%q: after the colon, %s takes %s, from %d to %d", text, name, p.what, p.least, p.most)
	}
	return newChoice(&algorithms[i], value), nil
}

// Fits reports whether the algorithm keeps the order of operands, if the call needs that.
func (c choice) Fits(q plan.Query) bool { return c.order == keepsOrder || !q.Ordered }

// A choice is an algorithm with a value for its parameter.
type choice struct {
	*algorithm
	parameter int
	digest    uint8 // of the two, by which ranks notice that they have chosen differently
}

func newChoice(a *algorithm, parameter int) choice {
	c := choice{algorithm: a, parameter: parameter}
	c.digest = uint8(adler32.Checksum([]byte(c.String())))
	return c
}

func (c choice) String() string {
	switch {
	case c.parameter == c.algorithm.parameter.usual:
		return c.name
	case c.parameter%(1<<10) == 0:
		return c.name + ":" + strconv.Itoa(c.parameter>>10) + "K"
	}
	return c.name + ":" + strconv.Itoa(c.parameter)
}
