package chart

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/tutti/tutti/internal/config"
)

func newPlot(title string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.Title.Padding = title, 8
	p.Title.TextStyle.Font, p.Title.TextStyle.Color = sans(12), ink
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Label.TextStyle.Color, axis.Label.Padding = sans(9), pencil, 4
		axis.Tick.Label.Font, axis.Tick.Label.Color = sans(9), pencil
		axis.Color, axis.Tick.Color, axis.Tick.Length, axis.Padding = paper, paper, 2, 0
	}
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = rule, rule
	grid.Vertical.Width, grid.Horizontal.Width = 0.6, 0.6
	p.Add(grid)
	return p
}

func sizeLabel(bytes int) string { return config.FormatSize(bytes) }

// scaleAcross makes a logarithmic axis, with ticks at measured values that are far enough apart to be read.
func scaleAcross(axis *plot.Axis, values []float64, ranks bool) {
	const mostTicks = 8
	values = slices.Compact(slices.Sorted(slices.Values(values)))
	axis.Scale, axis.Min, axis.Max = plot.LogScale{}, values[0]/1.2, values[len(values)-1]*1.2
	label := sizeLabel
	if axis.Label.Text = "size"; ranks {
		axis.Label.Text, label = "ranks", strconv.Itoa
	}
	var ticks plot.ConstantTicks
	for _, v := range values {
		if n := len(ticks); n == 0 || math.Log(v/ticks[n-1].Value) >= math.Log(axis.Max/axis.Min)/mostTicks {
			ticks = append(ticks, plot.Tick{Value: v, Label: label(int(v))})
		}
	}
	axis.Tick.Marker = ticks
}

// scaleUp makes an axis from zero, or a logarithmic one with ticks at 1, 2 and 5 where there is room.
func scaleUp(axis *plot.Axis, values []float64, logarithmic bool) {
	low, high := slices.Min(values), max(shortest, slices.Max(values))
	var ticks plot.ConstantTicks
	tick := func(v float64) {
		short, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 3, 64), 64) // without the error of a product
		if v >= axis.Min && v <= axis.Max {
			ticks = append(ticks, plot.Tick{Value: v, Label: strconv.FormatFloat(short, 'f', -1, 64)})
		}
	}
	if logarithmic {
		axis.Scale, axis.Min, axis.Max = plot.LogScale{}, low/1.6, high*1.6
		steps := []float64{1, 2, 5}
		if high/low > 500 {
			steps = steps[:1]
		}
		for decade := math.Pow(10, math.Floor(math.Log10(axis.Min))); decade <= axis.Max; decade *= 10 {
			for _, step := range steps {
				tick(decade * step)
			}
		}
	} else {
		axis.Min, axis.Max = 0, high*1.1
		decade := math.Pow(10, math.Floor(math.Log10(high)))
		step := decade * [...]float64{0.2, 0.5, 0.5, 1, 1, 1, 2}[min(6, max(0, int(high/decade)-1))]
		for i := range 12 {
			tick(float64(i) * step)
		}
	}
	axis.Tick.Marker = ticks
}
