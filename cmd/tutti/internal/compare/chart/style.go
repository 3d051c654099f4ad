package chart

import (
	"fmt"
	"image/color"
	"slices"
	"strings"

	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/cmd/tutti/internal/compare/results"
)

var (
	paper, rule, pencil, ink = rgb(0xffffff), rgb(0xe3e6ea), rgb(0x57606a), rgb(0x1f2328)

	// The hues are Okabe and Ito's, which the colour-blind can tell apart, and two more.
	hues   = []color.NRGBA{rgb(0x0072b2), rgb(0xd55e00), rgb(0x009e73), rgb(0xcc79a7), rgb(0xe69f00), rgb(0x56b4e9), rgb(0x7f5fc7), rgb(0x8c6d31)}
	shapes = []struct{ full, hollow draw.GlyphDrawer }{
		{draw.CircleGlyph{}, draw.RingGlyph{}}, {draw.BoxGlyph{}, draw.SquareGlyph{}}, {draw.PyramidGlyph{}, draw.TriangleGlyph{}},
	}
)

func rgb(hex uint32) color.NRGBA {
	return color.NRGBA{uint8(hex >> 16), uint8(hex >> 8), uint8(hex), 0xff}
}

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

// A style is how one set-up looks in every plot of a report.
type style struct {
	setup string
	line  draw.LineStyle
	glyph draw.GlyphStyle
	tint  color.Color
}

// stylesOf gives a library the same hue with and without Tutti. Where both appear, lines without it are dashed.
func stylesOf(report *bench.Report) (styles []style, err error) {
	setups := results.Setups(report)
	if len(setups) > mostSetups {
		return nil, fmt.Errorf("the results have %d set-ups, and a plot holds %d; pick some with --setup", len(setups), mostSetups)
	}
	if len(report.Results) > mostResults {
		return nil, fmt.Errorf("there are %d results, and plots hold %d; pick some with --op or --setup", len(report.Results), mostResults)
	}
	var libraries []string
	for _, setup := range setups {
		s := style{setup: setup}
		hue, shape := ink, shapes[0]
		if library := strings.TrimSuffix(setup, "+tutti"); setup != "tutti" || len(setups) == 1 {
			if !slices.Contains(libraries, library) {
				libraries = append(libraries, library)
			}
			i := slices.Index(libraries, library)
			hue, shape = hues[i%len(hues)], shapes[i%len(shapes)]
		}
		s.line, s.glyph = draw.LineStyle{Color: hue, Width: 1.5}, draw.GlyphStyle{Color: hue, Radius: 2, Shape: shape.full}
		if !results.IsTutti(setup) && slices.ContainsFunc(setups, results.IsTutti) {
			s.line.Width, s.line.Dashes, s.glyph.Shape = 0.9, []vg.Length{4, 2.5}, shape.hollow
		}
		hue.A = uint8(max(12, 48/len(setups)))
		s.tint = hue
		styles = append(styles, s)
	}
	return styles, nil
}

// shorten makes a name from a file fit for a plot.
func shorten(name string) string {
	const most = 40
	if letters := []rune(name); len(letters) > most {
		name = string(letters[:most/2]) + "…" + string(letters[len(letters)-most/2:])
	}
	return results.Printable(name)
}
