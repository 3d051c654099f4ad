package chart

import (
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A legend names the set-ups in columns, beneath the plots, where it hides no line.
type legend struct {
	styles []style
	text   text.Style
	width  vg.Length // of a column
	rows   int
}

const legendRow, legendSample vg.Length = 15, 26

// newLegend keeps each library above its twin with Tutti: Tutti by itself goes last, and several rows come in pairs.
func newLegend(styles []style, room vg.Length) legend {
	l := legend{styles: styles, text: text.Style{Color: ink, Font: sans(9.5), YAlign: draw.YCenter, Handler: plot.DefaultTextHandler}}
	for _, s := range styles {
		l.width = max(l.width, legendSample+l.text.Width(shorten(s.setup))+2*margin)
	}
	columns := max(1, int(room/l.width))
	if l.rows = (len(styles) + columns - 1) / columns; l.rows > 1 {
		if l.rows += l.rows % 2; styles[0].setup == "tutti" {
			l.styles = append(slices.Clone(styles[1:]), styles[0])
		}
	}
	return l
}

func (l legend) height() vg.Length { return legendRow * vg.Length(l.rows) }

func (l legend) draw(c draw.Canvas) {
	columns := (len(l.styles) + l.rows - 1) / l.rows
	left := c.Center().X - l.width*vg.Length(columns)/2 + margin
	for i, s := range l.styles {
		x, y := left+l.width*vg.Length(i/l.rows), c.Min.Y+l.height()-legendRow*(vg.Length(i%l.rows)+0.5)
		c.StrokeLine2(s.line, x, y, x+legendSample, y)
		c.DrawGlyph(s.glyph, vg.Point{X: x + legendSample/2, Y: y})
		c.FillText(l.text, vg.Point{X: x + legendSample + 5, Y: y + 1}, shorten(s.setup))
	}
}
