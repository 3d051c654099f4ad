package chart

import (
	"image/color"
	"io"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A HeatMap is a table whose worse figures are darker.
type HeatMap struct {
	Title, Caption string
	Rows, Columns  []string
	Tiles          []Tile // where there is none, nothing was measured
}

// A Tile is one figure of a heat map.
type Tile struct {
	Row, Column int
	Text        string
	Heat        float64 // from 0, for the best, to 1
}

const (
	tileHeight, leastTileWidth vg.Length = 14, 38
	longestSide                vg.Length = 1400 // beyond it the tiles shrink, and lose their text
	headingHeight              vg.Length = 46
)

func lettering(size vg.Length, ink color.Color, across text.XAlignment) text.Style {
	return text.Style{Color: ink, Font: sans(size), XAlign: across, YAlign: draw.YCenter, Handler: plot.DefaultTextHandler}
}

// A grid is the measures of a heat map.
type grid struct {
	names vg.Length // the width of the rows' names
	full  vg.Point  // the size of a tile with text
	tile  vg.Point
}

func (m HeatMap) grid() (g grid) {
	widest := func(names []string) (width vg.Length) {
		for _, name := range names {
			width = max(width, lettering(8.5, ink, draw.XLeft).Width(shorten(name))+6)
		}
		return width
	}
	g.names, g.full = widest(m.Rows), vg.Point{X: max(leastTileWidth, widest(m.Columns)), Y: tileHeight}
	g.tile = vg.Point{X: min(g.full.X, longestSide/vg.Length(len(m.Columns))), Y: min(g.full.Y, longestSide/vg.Length(len(m.Rows)))}
	return g
}

func (m HeatMap) size() vg.Point {
	g := m.grid()
	words := max(lettering(12, ink, draw.XLeft).Width(m.Title), lettering(8.5, ink, draw.XLeft).Width(m.Caption))
	return vg.Point{X: max(words, g.names+g.tile.X*vg.Length(len(m.Columns))), Y: headingHeight + g.tile.Y*vg.Length(len(m.Rows))}
}

// draw starts at the canvas's top left corner.
func (m HeatMap) draw(c draw.Canvas) {
	g := m.grid()
	c.FillText(lettering(12, ink, draw.XLeft), vg.Point{X: c.Min.X, Y: c.Max.Y - 7}, m.Title)
	c.FillText(lettering(8.5, pencil, draw.XLeft), vg.Point{X: c.Min.X, Y: c.Max.Y - 22}, m.Caption)
	middle := func(row, column int) vg.Point {
		return vg.Point{X: c.Min.X + g.names + g.tile.X*(vg.Length(column)+0.5), Y: c.Max.Y - headingHeight - g.tile.Y*(vg.Length(row)+0.5)}
	}
	every := func(full, shrunk vg.Length) int { return int(full/shrunk + 0.999) }
	for i := 0; i < len(m.Rows); i += every(g.full.Y, g.tile.Y) {
		c.FillText(lettering(8.5, ink, draw.XRight), vg.Point{X: c.Min.X + g.names - 5, Y: middle(i, 0).Y}, shorten(m.Rows[i]))
	}
	for i := 0; i < len(m.Columns); i += every(g.full.X, g.tile.X) {
		c.FillText(lettering(8.5, ink, draw.XCenter), vg.Point{X: middle(0, i).X, Y: c.Max.Y - headingHeight + 7}, shorten(m.Columns[i]))
	}
	half := vg.Point{X: max(0.48*g.tile.X, 1), Y: max(0.46*g.tile.Y, 1)}
	for _, t := range m.Tiles {
		at := middle(t.Row, t.Column)
		c.SetColor(warmth(t.Heat))
		c.Fill(vg.Rectangle{Min: at.Sub(half), Max: at.Add(half)}.Path())
		if g.tile == g.full {
			c.FillText(lettering(8, map[bool]color.NRGBA{true: paper, false: ink}[t.Heat > 0.75], draw.XCenter), at, t.Text)
		}
	}
}

// warmth goes from a pale yellow through orange to a dark red, and so also from light to dark.
func warmth(heat float64) color.NRGBA {
	heat = 2 * min(max(heat, 0), 1)
	from, to := rgb(0xfffbe6), rgb(0xf7a44f)
	if heat > 1 {
		from, to, heat = to, rgb(0x99201a), heat-1
	}
	mix := func(a, b uint8) uint8 { return uint8(float64(a) + heat*(float64(b)-float64(a))) }
	return color.NRGBA{mix(from.R, to.R), mix(from.G, to.G), mix(from.B, to.B), 0xff}
}

// HeatMapWriters has a function for the extension of each kind of image.
var HeatMapWriters = map[string]func(io.Writer, []HeatMap) error{
	".svg": func(w io.Writer, maps []HeatMap) error { return drawHeatMaps(w, maps, newSVG) },
	".png": func(w io.Writer, maps []HeatMap) error { return drawHeatMaps(w, maps, newPNG) },
}

// drawHeatMaps puts as many side by side as fit a page.
func drawHeatMaps(w io.Writer, maps []HeatMap, newCanvas canvasMaker) error {
	var room vg.Point
	for _, m := range maps {
		size := m.size()
		room = vg.Point{X: max(room.X, size.X+2*margin), Y: max(room.Y, size.Y+2*margin)}
	}
	columns := min(len(maps), max(1, int(3*panelWidth/room.X)))
	tiles := draw.Tiles{Rows: (len(maps) + columns - 1) / columns, Cols: columns}
	canvas, sheet := blankSheet(newCanvas, room.X*vg.Length(columns), room.Y*vg.Length(tiles.Rows))
	for i, m := range maps {
		m.draw(draw.Crop(tiles.At(sheet, i%columns, i/columns), margin, -margin, margin, -margin))
	}
	_, err := canvas.WriteTo(w)
	return err
}
