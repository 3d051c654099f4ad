package chart

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/cmd/tutti/internal/compare/results"
)

// A group is the results that share a plot: one call over its sizes or, if it has only one, over its numbers of ranks.
type group struct {
	results []bench.Result
	byRanks bool
}

func groupsOf(report *bench.Report) (groups []group) {
	call := func(r bench.Result) bench.Cell {
		r.Bytes, r.Ranks = 0, 0
		return r.Cell
	}
	for _, all := range results.GroupBy(report.Results, call) {
		if len(results.GroupBy(all, func(r bench.Result) int { return r.Bytes })) == 1 {
			groups = append(groups, group{all, true})
			continue
		}
		for _, some := range results.GroupBy(all, func(r bench.Result) int { return r.Ranks }) {
			groups = append(groups, group{some, false})
		}
	}
	return groups
}

func (g group) title() string {
	first := g.results[0]
	title := shorten(results.Title(first.Cell))
	if g.byRanks && g.movesData() {
		title += ", " + sizeLabel(first.Bytes)
	}
	if !g.byRanks || g.isOneCell() {
		title += fmt.Sprintf(", %d ranks", first.Ranks)
	}
	return title
}

func (g group) movesData() bool {
	return slices.ContainsFunc(g.results, func(r bench.Result) bool { return r.BusBandwidth > 0 })
}

func (g group) x(r bench.Result) float64 {
	if g.byRanks {
		return float64(r.Ranks)
	}
	return float64(r.Bytes)
}

// panels returns the group's times and, unless it is one cell, which set-up is faster by how much, or else the bandwidth.
func (g group) panels() []panel {
	isTutti := func(r bench.Result) bool { return results.IsTutti(r.Setup) }
	panels := []panel{{g, latency}}
	switch {
	case g.isOneCell():
	case len(results.GroupBy(g.results, isTutti)) == 2:
		panels = append(panels, panel{g, speedup})
	case g.movesData():
		panels = append(panels, panel{g, bandwidth})
	}
	return panels
}

func (g group) isOneCell() bool { return len(results.GroupBy(g.results, g.x)) == 1 }

// A quantity is what goes up a plot.
type quantity struct {
	label       string
	logarithmic bool
	// of returns it for one of a cell's results, with its interval. It is NaN if there is none.
	of func(r bench.Result, cell []bench.Result) (middle, low, high float64)
}

var (
	latency   = quantity{"time (µs), lower is better", true, timeOf}
	bandwidth = quantity{"bus bandwidth (GB/s), higher is better", false, func(r bench.Result, cell []bench.Result) (_, _, _ float64) {
		middle, low, high := timeOf(r, cell)
		return r.BusBandwidth, r.BusBandwidth * middle / high, r.BusBandwidth * middle / low
	}}
	speedup = quantity{"speed relative to the best MPI, higher is better", false, func(r bench.Result, cell []bench.Result) (_, _, _ float64) {
		best, found := results.BestRival(cell)
		if !found {
			return math.NaN(), 0, 0
		}
		ratio := results.Speedup(r, best)
		low, high := ratio.Interval()
		return ratio.Median(), low, high
	}}
)

func timeOf(r bench.Result, _ []bench.Result) (middle, low, high float64) {
	low, high = results.Interval(r)
	return max(r.Microseconds, shortest), max(low, shortest), max(high, shortest)
}

// shortest stands in for a time of zero, which a logarithmic axis lacks.
const shortest = 1e-3

type panel struct {
	group
	quantity
}

func (p panel) draw(c draw.Canvas, styles []style) error {
	if p.isOneCell() {
		return p.drawBars(c, styles)
	}
	pl := newPlot(p.title())
	var bands, lines []plot.Plotter
	var xs, ys []float64
	for _, s := range slices.Backward(styles) { // the first is drawn on top
		middle, band := p.points(s.setup)
		if len(middle) == 0 {
			continue
		}
		line, marks, err := plotter.NewLinePoints(middle)
		if err != nil {
			return err
		}
		interval, err := plotter.NewPolygon(band)
		if err != nil {
			return err
		}
		line.LineStyle, marks.GlyphStyle = s.line, s.glyph
		interval.Color, interval.LineStyle = s.tint, draw.LineStyle{Color: s.tint}
		bands, lines = append(bands, interval), append(lines, line, marks)
		for _, point := range middle {
			xs, ys = append(xs, point.X), append(ys, point.Y)
		}
	}
	pl.Add(append(bands, lines...)...)
	if len(xs) == 0 {
		xs, ys = []float64{1}, []float64{1}
	}
	// The medians set the range: one disturbed sample must not flatten all the lines.
	scaleAcross(&pl.X, xs, p.byRanks)
	scaleUp(&pl.Y, ys, p.logarithmic)
	// The plot's own label would be given room as if the axis were linear.
	label := pl.Y.Label.TextStyle
	label.Rotation, label.YAlign = math.Pi/2, draw.YTop
	c.FillText(label, vg.Point{X: c.Min.X, Y: c.Center().Y}, p.label)
	pl.Draw(draw.Crop(c, 1.3*margin, 0, 0, 0))
	return nil
}

// points returns a set-up's line, and the outline of its confidence band. Size 0 has no place on the axis.
func (p panel) points(setup string) (middle, band plotter.XYs) {
	cells := results.GroupBy(p.results, p.x)
	slices.SortFunc(cells, func(a, b []bench.Result) int { return cmp.Compare(p.x(a[0]), p.x(b[0])) })
	var upper plotter.XYs
	for _, cell := range cells {
		i := slices.IndexFunc(cell, func(r bench.Result) bool { return r.Setup == setup })
		if i < 0 || p.x(cell[i]) == 0 {
			continue
		}
		point := func(y float64) plotter.XY { return plotter.XY{X: p.x(cell[i]), Y: y} }
		if y, low, high := p.of(cell[i], cell); !math.IsNaN(y) {
			middle, band, upper = append(middle, point(y)), append(band, point(low)), append(upper, point(high))
		}
	}
	slices.Reverse(upper)
	return middle, append(band, upper...)
}
