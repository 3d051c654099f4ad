package chart

import (
	"bytes"
	"encoding/xml"
	"errors"
	"image/png"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tutti/tutti/bench"
)

const markup = `<script>"a"&b`

// awkward has what logarithmic axes lack: times and sizes of zero, lone points, and a cell without a rival.
func awkward() *bench.Report {
	report := &bench.Report{Machine: bench.Machine{CPU: markup}, Setups: map[string]string{markup: markup}}
	add := func(setup, op string, bytes, ranks int, times ...float64) {
		r := bench.Summarize(bench.Cell{Op: op, Bytes: bytes, Ranks: ranks}, times)
		r.Setup = setup
		report.Results = append(report.Results, r)
	}
	for _, setup := range []string{"tutti", markup} {
		add(setup, "bcast", 0, 2, 0)
		add(setup, "bcast", 8, 2, 0, 0, 1)
		add(setup, "bcast", 1<<20, 2, 90, 100, 1e9)
		add(setup, "barrier", 0, 2, 1)
		add(setup, "barrier", 0, 4, 2)
		add(setup, markup, 0, 2, 0)
	}
	add("tutti", "bcast", 64, 2, 1)
	return report
}

func drawn(t *testing.T, write func(io.Writer, *bench.Report) error) *bytes.Buffer {
	t.Helper()
	var b bytes.Buffer
	if err := write(&b, awkward()); err != nil {
		t.Fatal(err)
	}
	return &b
}

func TestSVGIsWellFormedAndNamesStayText(t *testing.T) {
	var texts []string
	for decoder := xml.NewDecoder(drawn(t, WriteSVG)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		if text, ok := token.(xml.CharData); ok {
			texts = append(texts, string(text))
		}
	}
	for _, want := range []string{markup, "bcast, 2 ranks", "1 MiB", "ranks"} {
		if !slices.Contains(texts, want) {
			t.Errorf("no label is %q", want)
		}
	}
}

func TestPNGHoldsTwoPanelsAcross(t *testing.T) {
	if config, err := png.DecodeConfig(drawn(t, WritePNG)); err != nil || config.Width != 1440 {
		t.Errorf("got %+v, %v", config, err)
	}
}

func TestPageNeedsNothingElseAndNamesStayText(t *testing.T) {
	page := drawn(t, WriteHTML).String()
	if strings.Contains(page, "<script") || !strings.Contains(page, "&lt;script&gt;") || strings.Count(page, "<img") != 3 {
		t.Errorf("got\n%.3000s", page)
	}
	for _, link := range regexp.MustCompile(`(?:src|href)="(.{0,5})`).FindAllStringSubmatch(page, -1) {
		if link[1] != "data:" && !strings.HasPrefix(link[1], "#s") {
			t.Errorf("the page refers to %s", link[0])
		}
	}
}
