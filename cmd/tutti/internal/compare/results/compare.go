package results

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sort"
	"strings"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/tutti/tutti/bench"
)

// leastSamples is what each side needs for the test to be able to reach a p of 0.01.
const leastSamples = 5

// Criteria say what counts as a change. It must meet both.
type Criteria struct {
	Threshold float64 // the least ratio of the medians, less 1
	Alpha     float64 // the greatest p
}

// A Direction is the way in which a cell's time has changed.
type Direction string

// The directions.
const (
	Same    Direction = "same"
	Faster  Direction = "faster"
	Slower  Direction = "slower"
	Unclear Direction = "too noisy" // the medians differ by more than the threshold, and so do the samples
)

// A Change is a cell that two reports have.
type Change struct {
	Old, New  bench.Result
	P         float64 // NaN if there are too few samples, and the threshold alone decides
	Direction Direction
}

// A Comparison is what two reports have in common.
type Comparison struct {
	Changes  []Change
	Warnings []string
}

// Compare matches the cells of two reports. Set-ups match by name, unless each report has only one. So do the
// methods of a cell.
func Compare(before, after *bench.Report, criteria Criteria) (*Comparison, error) {
	type key struct {
		bench.Cell
		setup string
	}
	byName := len(Setups(before)) > 1 || len(Setups(after)) > 1
	keyOf := func(r bench.Result) key {
		if byName {
			return key{r.Cell, r.Setup}
		}
		return key{Cell: r.Cell}
	}
	before, after = Merged(before), Merged(after)
	olds, news := map[key]map[bench.Method]bench.Result{}, map[key]int{}
	for _, r := range before.Results {
		if olds[keyOf(r)] == nil {
			olds[keyOf(r)] = map[bench.Method]bench.Result{}
		}
		olds[keyOf(r)][r.Method] = r
	}
	for _, r := range after.Results {
		news[keyOf(r)]++
	}
	c := new(Comparison)
	for _, r := range after.Results {
		k := keyOf(r)
		old, found := olds[k][r.Method]
		if len(olds[k]) == 1 && news[k] == 1 {
			old, found = slices.Collect(maps.Values(olds[k]))[0], true
		}
		if found {
			c.Changes = append(c.Changes, criteria.judge(old, r))
		}
	}
	if len(c.Changes) == 0 {
		return nil, errors.New("the files have no cell in common; measure the same operations, sizes, ranks and set-ups, by the same methods")
	}
	c.warn(before, after)
	return c, nil
}

func (c *Comparison) warn(before, after *bench.Report) {
	add := func(applies bool, format string, args ...any) {
		if applies {
			c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...))
		}
	}
	has := func(is func(Change) bool) bool { return slices.ContainsFunc(c.Changes, is) }
	if i := slices.IndexFunc(c.Changes, Change.layoutsDiffer); i >= 0 {
		add(true, "The layouts differ, so the times do not compare: %.100v, and %.100v.", layoutOf(c.Changes[i].Old), layoutOf(c.Changes[i].New))
	}
	add(has(func(c Change) bool { return (c.Old.Nodes == 0) != (c.New.Nodes == 0) }),
		"One file does not record its nodes and transport, which may differ.")
	sorted := func(hosts []string) []string { return slices.Sorted(slices.Values(hosts)) }
	add(len(before.Hosts) > 0 && len(after.Hosts) > 0 && !slices.Equal(sorted(before.Hosts), sorted(after.Hosts)),
		"The hosts differ: %s; and %s.", some(before.Hosts), some(after.Hosts))
	was, is := before.Machine.CPU, after.Machine.CPU
	add(was != is && was != "" && is != "", "The processors differ: %s, and %s.", was, is)
	add(before.Warm != after.Warm || before.Alloc != after.Alloc || before.Skew != after.Skew ||
		has(func(c Change) bool { return c.Old.Method != c.New.Method }), "The methods or the buffers differ.")
	add(has(func(c Change) bool { return math.IsNaN(c.P) }),
		"Cells without a p have under %d samples, and are judged by the threshold alone.", leastSamples)
	alone := len(before.Results) + len(after.Results) - 2*len(c.Changes)
	add(alone > 0, "Results that only one file has: %d.", alone)
}

func (c Change) layoutsDiffer() bool { return layoutOf(c.Old).differs(layoutOf(c.New)) }

func (criteria Criteria) judge(before, after bench.Result) Change {
	c := Change{Old: before, New: after, P: math.NaN(), Direction: Same}
	if min(len(before.Samples), len(after.Samples)) >= leastSamples {
		c.P = mannWhitney(before.Samples, after.Samples)
	}
	switch factor := 1 + criteria.Threshold; {
	case after.Microseconds > before.Microseconds*factor:
		c.Direction = Slower
	case after.Microseconds*factor < before.Microseconds:
		c.Direction = Faster
	}
	if c.Direction != Same && c.P > criteria.Alpha {
		c.Direction = Unclear
	}
	return c
}

// mannWhitney returns the two-sided p of the U test, by the normal approximation with its correction for ties.
// The test looks only at order, so one disturbed sample neither hides a change nor makes one.
func mannWhitney(a, b []float64) float64 {
	all := slices.Sorted(slices.Values(slices.Concat(a, b)))
	span := func(x float64) (below, equal float64) {
		from := sort.SearchFloat64s(all, x)
		return float64(from), float64(sort.SearchFloat64s(all, math.Nextafter(x, math.Inf(1))) - from)
	}
	var ranks, ties float64
	for _, x := range a {
		below, equal := span(x)
		ranks += below + (equal+1)/2
	}
	for _, x := range all {
		_, equal := span(x)
		ties += equal*equal - 1
	}
	m, n, total := float64(len(a)), float64(len(b)), float64(len(all))
	variance := m * n / 12 * (total + 1 - ties/(total*(total-1)))
	if variance <= 0 {
		return 1
	}
	return 2 * distuv.UnitNormal.Survival(math.Abs(ranks-m*(total+1)/2)/math.Sqrt(variance))
}

// Count returns the number of cells that have changed in a direction.
func (c *Comparison) Count(direction Direction) (n int) {
	for _, change := range c.Changes {
		if change.Direction == direction {
			n++
		}
	}
	return n
}

// Table lists the changes, and sums them up.
func (c *Comparison) Table() Table {
	var news []bench.Result
	var ratios []float64
	for _, change := range c.Changes {
		news = append(news, change.New)
	}
	t, label := labelled(news, true)
	t.Header = append(t.Header, "old (µs)", "new (µs)", "change", "interval", "p", "verdict")
	for _, change := range c.Changes {
		ratio, p := change.New.Microseconds/change.Old.Microseconds, "-"
		if !math.IsNaN(change.P) {
			p = fmt.Sprintf("%.3f", change.P)
		}
		interval := "-"
		if hasInterval(change.Old) && hasInterval(change.New) {
			interval = percent(change.New.Low/change.Old.High) + " to " + percent(change.New.High/change.Old.Low)
		}
		if usable(ratio) {
			ratios = append(ratios, ratio)
		}
		t.Rows = append(t.Rows, append(label(change.New),
			Figure(change.Old.Microseconds), Figure(change.New.Microseconds), percent(ratio), interval, p, string(change.Direction)))
	}
	t.Notes = append([]string{fmt.Sprintf("%d slower, %d faster, %d the same. The geometric mean of the times moved by %s.",
		c.Count(Slower), c.Count(Faster), c.Count(Same), percent(stat.GeometricMean(ratios, nil)))}, c.Warnings...)
	if n := c.Count(Unclear); n > 0 {
		t.Notes = append(t.Notes, fmt.Sprintf("Cells that were too noisy to tell: %d. Measure them with more --rounds, on a quiet machine.", n))
	}
	return t
}

func percent(ratio float64) string {
	if !usable(ratio) {
		return "-"
	}
	return strings.Replace(fmt.Sprintf("%+.1f %%", 100*(ratio-1)), "-0.0 ", "+0.0 ", 1)
}
