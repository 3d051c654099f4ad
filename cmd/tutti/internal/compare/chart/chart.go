// Package chart draws the reports of package bench: as an image, or as one HTML page that needs nothing else.
package chart

import (
	"errors"
	"fmt"
	"io"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/cmd/tutti/internal/compare/results"
)

const (
	panelWidth, panelHeight vg.Length = 360, 250
	margin                  vg.Length = 12

	fewGroups   = 2 // leave room for a second view of each
	mostPanels  = 64
	mostSetups  = results.MostColumns
	mostResults = 50_000
	pngDPI      = 144
)

// WriteSVG draws time against size, with a panel for each operation and a line for each set-up.
func WriteSVG(w io.Writer, report *bench.Report) error {
	return writeImage(w, report, newSVG)
}

// WritePNG draws what WriteSVG does.
func WritePNG(w io.Writer, report *bench.Report) error {
	return writeImage(w, report, newPNG)
}

type canvasMaker func(width, height vg.Length) vg.CanvasWriterTo

func newSVG(width, height vg.Length) vg.CanvasWriterTo { return vgsvg.New(width, height) }

func newPNG(width, height vg.Length) vg.CanvasWriterTo {
	return vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(pngDPI))}
}

func writeImage(w io.Writer, report *bench.Report, newCanvas canvasMaker) error {
	styles, err := stylesOf(report)
	if err != nil {
		return err
	}
	groups := groupsOf(report)
	if len(groups) > mostPanels {
		return fmt.Errorf("the results make %d plots, and an image holds %d; write an .html file, or pick some with --op", len(groups), mostPanels)
	}
	return drawGroups(w, groups, styles, newCanvas)
}

func drawGroups(w io.Writer, groups []group, styles []style, newCanvas canvasMaker) error {
	var panels []panel
	var maps []HeatMap
	for _, g := range groups {
		switch {
		case len(styles) > mostLines:
			maps = append(maps, g.heatMap())
		case len(groups) <= fewGroups:
			panels = append(panels, g.panels()...)
		default:
			panels = append(panels, panel{g, latency})
		}
	}
	if maps != nil {
		return drawHeatMaps(w, maps, newCanvas)
	}
	return drawSheet(w, panels, styles, newCanvas)
}

func blankSheet(newCanvas canvasMaker, width, height vg.Length) (vg.CanvasWriterTo, draw.Canvas) {
	canvas := newCanvas(width, height)
	sheet := draw.New(canvas)
	sheet.SetColor(paper)
	sheet.Fill(sheet.Path())
	return canvas, sheet
}

// drawSheet lays panels out in a grid, over one legend.
func drawSheet(w io.Writer, panels []panel, styles []style, newCanvas canvasMaker) error {
	if len(panels) == 0 {
		return errors.New("there are no results to draw")
	}
	columns := min(len(panels), 2)
	if len(panels) > 4 {
		columns = 3
	}
	rows := (len(panels) + columns - 1) / columns
	width := vg.Length(columns) * panelWidth
	key := newLegend(styles, width-2*margin)
	canvas, sheet := blankSheet(newCanvas, width, vg.Length(rows)*panelHeight+key.height()+margin)

	tiles := draw.Tiles{
		Rows: rows, Cols: columns, PadX: 2 * margin, PadY: margin,
		PadTop: margin, PadLeft: margin, PadRight: margin, PadBottom: key.height() + 1.5*margin,
	}
	for i, panel := range panels {
		if err := panel.draw(tiles.At(sheet, i%columns, i/columns), styles); err != nil {
			return err
		}
	}
	key.draw(draw.Crop(sheet, margin, -margin, margin/2, 0))
	_, err := canvas.WriteTo(w)
	return err
}
