package hier

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tutti/tutti/internal/coll"
)

// leaders is the one algorithm. Its parameter is the most lanes that a pipeline uses.
const leaders = "leaders"

var pipelined = []coll.Kind{coll.Bcast, coll.Reduce, coll.Allreduce}

// Algorithms returns the names of a collective's algorithms.
func Algorithms(kind coll.Kind) []string {
	if slices.Contains(pipelined, kind) {
		return []string{leaders}
	}
	return nil
}

// Defaults returns the rules that come after any others.
func Defaults() (rules []coll.Rule) {
	const (
		leastPerLane = 64 << 10 // a shorter share does not pay for its messages
		mostLanes    = 8        // enough to fill any link
	)
	for _, kind := range pipelined {
		for lanes := 1; lanes < mostLanes; lanes *= 2 {
			rules = append(rules, coll.Default(kind, coll.Unlimited, 2*lanes*leastPerLane-1, Name(lanes)))
		}
		rules = append(rules, coll.Default(kind, coll.Unlimited, coll.Unlimited, Name(mostLanes)))
	}
	return rules
}

// Rules choose the lanes for each call.
type Rules = coll.Table[width]

// Compile returns the given rules, followed by the defaults.
func Compile(rules []coll.Rule) (*Rules, error) { return coll.Compile(parseWidth, rules, Defaults()) }

type width int

func (width) Fits(coll.Query) bool { return true }

func parseWidth(_ coll.Kind, text string) (width, error) {
	const most = 256
	n, err := strconv.Atoi(strings.TrimPrefix(text, leaders+":"))
	if err != nil || n < 1 || n > most {
		return 0, fmt.Errorf("%q: after a colon, %s takes the ranks of a node that use the network, from 1 to %d", text, leaders, most)
	}
	return width(n), nil
}

// Name returns that of the algorithm with so many lanes.
func Name(lanes int) string { return fmt.Sprint(leaders, ":", lanes) }
