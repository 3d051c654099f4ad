package chart

import (
	"slices"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/tutti/tutti/cmd/tutti/internal/compare/results"
)

// drawBars shows one cell, which would make lines of one point, as a bar for each set-up with its interval.
func (p panel) drawBars(c draw.Canvas, styles []style) error {
	pl := newPlot(p.title())
	var names []string
	var times []float64
	for _, r := range slices.Backward(p.results) {
		s := styles[slices.IndexFunc(styles, func(s style) bool { return s.setup == r.Setup })]
		y := float64(len(names))
		bar, err := plotter.NewBarChart(plotter.Values{r.Microseconds}, min(18, 0.45*panelHeight/vg.Length(len(p.results))))
		if err != nil {
			return err
		}
		low, high := results.Interval(r)
		interval, err := plotter.NewLine(plotter.XYs{{X: low, Y: y}, {X: high, Y: y}})
		if err != nil {
			return err
		}
		bar.Horizontal, bar.XMin, bar.LineStyle = true, y, draw.LineStyle{Color: s.line.Color, Width: 0.7}
		if bar.Color = s.line.Color; s.line.Dashes != nil {
			bar.Color = s.tint
		}
		interval.Color = pencil
		pl.Add(bar, interval)
		names, times = append(names, shorten(r.Setup)), append(times, r.Microseconds)
	}
	pl.NominalY(names...)
	pl.Y.Min, pl.Y.Max, pl.Y.Padding, pl.X.Label.Text = -0.6, float64(len(names))-0.4, 4, p.label
	scaleUp(&pl.X, times, false)
	pl.Draw(c)
	return nil
}
