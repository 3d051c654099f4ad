package report

import (
	"math"
	"slices"
)

// A series is one colour of a plot. The page's style sheet has a class for each.
type series struct{ Name, Class string }

// A bar has a time for each series, which it stacks.
type bar struct {
	label string
	times []float64
}

func (b bar) total() (sum float64) {
	for _, seconds := range b.times {
		sum += seconds
	}
	return sum
}

// A plot is shapes for the page's template, which escapes their text.
type plot struct {
	Title, Note string
	Height      float64
	Legend      []series
	Boxes       []box
	Labels      []label
}

type box struct {
	X, Y, Width, Height float64
	Class, Tip          string
}

type label struct {
	X, Y         float64
	Anchor, Text string
}

const plotWidth = 1000

// newPlot leaves out of the legend what no bar has. It also returns the longest bar's time.
func newPlot(title string, all []series, bars []bar) (p *plot, longest float64) {
	p = &plot{Title: title}
	for i, s := range all {
		if len(all) > 1 && slices.ContainsFunc(bars, func(b bar) bool { return b.times[i] > 0 }) {
			p.Legend = append(p.Legend, s)
		}
	}
	for _, b := range bars {
		longest = max(longest, b.total())
	}
	return p, longest
}

// stack calls draw with the start and the length of each part of a bar, as shares of longest.
func (b bar) stack(all []series, longest float64, draw func(start, length float64, class, tip string)) {
	var start float64
	for i, seconds := range b.times {
		if length := share(seconds, longest); length > 0 {
			draw(start, length, all[i].Class, b.label+", "+all[i].Name+": "+duration(seconds))
			start += length
		}
	}
}

// rows draws a few bars from left to right, each with its name and its total.
func rows(title string, all []series, bars []bar) *plot {
	const left, width, pitch, thickness, baseline, gap = 300, plotWidth - 380, 24, 18, 14, 8
	p, longest := newPlot(title, all, bars)
	for _, b := range bars {
		y := p.Height
		b.stack(all, longest, func(start, length float64, class, tip string) {
			p.Boxes = append(p.Boxes, box{left + start*width, y, length * width, thickness, class, tip})
		})
		p.Labels = append(p.Labels, label{left - gap, y + baseline, "end", clipTo(b.label, 40)},
			label{left + gap + share(b.total(), longest)*width, y + baseline, "start", duration(b.total())})
		p.Height += pitch
	}
	return p
}

// columns draws many bars side by side, and writes a few of the marks under them.
func columns(title string, all []series, bars []bar, marks []string) *plot {
	const left, width, bottom, height, gap, mostMarks = 70, plotWidth - 90, 230, 220, 8, 8
	const overlap = 0.3 // or rounding leaves white lines between columns
	p, longest := newPlot(title, all, bars)
	p.Height = bottom + 3*gap
	pitch := width / float64(len(bars))
	for i, b := range bars {
		x := left + float64(i)*pitch
		b.stack(all, longest, func(start, length float64, class, tip string) {
			p.Boxes = append(p.Boxes, box{x, bottom - (start+length)*height, pitch + overlap, length * height, class, tip})
		})
		if i%int(math.Ceil(float64(len(bars))/mostMarks)) == 0 {
			p.Boxes = append(p.Boxes, box{x, bottom, 1, gap / 2, "tick", marks[i]})
			p.Labels = append(p.Labels, label{x, bottom + 2.5*gap, "start", marks[i]})
		}
	}
	for _, level := range []float64{0, 0.5, 1} {
		p.Labels = append(p.Labels, label{left - gap, bottom - level*height + gap/2, "end", duration(level * longest)})
	}
	return p
}
