package chart

import (
	"bytes"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/cmd/tutti/internal/compare/results"
)

//go:embed page.html
var pageText string

const mostSections = 4096

type section struct {
	Title             string
	Plot              template.URL
	Medians           *results.Table // if there are several set-ups
	Details, Overlaps results.Table
}

// WriteHTML writes a page with the facts of the run and, for each operation, its plots and figures.
func WriteHTML(w io.Writer, report *bench.Report) error {
	styles, err := stylesOf(report)
	if err != nil {
		return err
	}
	groups := groupsOf(report)
	if len(groups) > mostSections {
		return fmt.Errorf("the results make %d plots, and a page holds %d; pick some with --op", len(groups), mostSections)
	}
	var sections []section
	for _, g := range groups {
		s, err := sectionFor(g, styles)
		if err != nil {
			return err
		}
		sections = append(sections, s)
	}
	// Parsed here and not at start-up, which every rank of every command would pay for.
	return template.Must(template.New("page").Parse(pageText+results.TableHTML)).Execute(w, map[string]any{
		"Facts": results.Facts(report), "Speedups": results.Speedups(report), "Sections": sections,
	})
}

func sectionFor(g group, styles []style) (section, error) {
	var image bytes.Buffer
	err := drawGroups(&image, []group{g}, styles, newSVG)
	part := &bench.Report{Results: g.results}
	s := section{
		Title: g.title(), Details: results.Details(part), Overlaps: results.Overlaps(part),
		Plot: template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(image.Bytes())),
	}
	if len(styles) > 1 {
		s.Medians = new(results.Medians(part))
	}
	return s, err
}
