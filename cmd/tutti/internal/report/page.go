package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"

	"github.com/tutti/tutti/cmd/tutti/internal/compare/results"
	"github.com/tutti/tutti/internal/engine/profile"
)

//go:embed page.html
var pageText string

const (
	mostRows    = 16
	mostColumns = 256
)

// A section is a profile or a comparison.
type section struct {
	Title           string
	Warnings, Lines []string
	Figures         []figure
}

type figure struct {
	Plot  *plot
	Table *results.Table
}

// WriteHTML writes a page that needs no other file.
func (r *Report) WriteHTML(w io.Writer) error {
	sections := []section{r.Profiles[0].section("")}
	if r.Comparison != nil {
		sections = []section{r.comparisonSection(), r.Profiles[0].section("Before: "), r.Profiles[1].section("After: ")}
	}
	// Parsed here and not at start-up, which every rank of every command would pay for.
	return template.Must(template.New("page").Parse(pageText+results.TableHTML)).Execute(w, map[string]any{
		"Program": clip(r.Profiles[0].Program), "Sections": sections, "Width": plotWidth,
	})
}

var (
	moving  = series{"moving data", "moving"}
	waiting = series{"waiting for a late rank", "waiting"}
)

// classSeries names the times that classTimes returns.
func classSeries() []series {
	all := []series{{"computing", "computing"}, {"collectives: " + moving.Name, moving.Class}, {"collectives: " + waiting.Name, waiting.Class}}
	for _, class := range profile.Classes[1:] {
		all = append(all, series{className(class), string(class)})
	}
	return all
}

func classTimes(r profile.Rank) []float64 {
	times := []float64{timeIn(r, computing), max(0, r.In[profile.Collectives]-r.Waiting), r.Waiting}
	for _, class := range profile.Classes[1:] {
		times = append(times, r.In[class])
	}
	return times
}

func (s *Summary) section(prefix string) section {
	sec := section{Title: prefix + s.heading(), Lines: append([]string{s.verdict()}, s.caveats()...), Figures: []figure{
		{s.rankPlot(), new(s.classTable())}, {s.collectivePlot(), new(s.collectiveTable(mostRows))},
	}}
	if line := s.waitingLine(); line != "" {
		if len(s.Late) > 0 {
			line += fmt.Sprintf(" The latest was %v.", s.Late[0])
		}
		sec.Lines = slices.Insert(sec.Lines, 1, line)
	}
	if len(s.Late) > 0 {
		sec.Figures = append(sec.Figures, figure{Plot: s.latePlot()})
	}
	return sec
}

// rankPlot lets the busiest of some ranks stand for them, since their mean would hide one late rank among thousands.
func (s *Summary) rankPlot() *plot {
	const title = "Time by class for each rank"
	var bars []bar
	var marks []string
	each := (s.Ranks + mostColumns - 1) / mostColumns
	for first := 0; first < s.Ranks; first += each {
		busiest := first
		for rank := first; rank < min(first+each, s.Ranks); rank++ {
			if timeIn(s.ranks[rank], computing) > timeIn(s.ranks[busiest], computing) {
				busiest = rank
			}
		}
		bars = append(bars, bar{s.late(busiest, 0, 0).String(), classTimes(s.ranks[busiest])})
		marks = append(marks, fmt.Sprint("rank ", first))
	}
	if len(bars) <= mostRows {
		return rows(title, classSeries(), bars)
	}
	p := columns(title, classSeries(), bars, marks)
	if each > 1 {
		p.Note = fmt.Sprintf("Of every %d ranks, the one that computed longest is shown.", each)
	}
	return p
}

func (s *Summary) collectivePlot() *plot {
	var bars []bar
	for _, c := range top(s.Collectives, mostRows) {
		bars = append(bars, bar{callName(c.Name, c.Bytes) + ", " + clip(c.Communicator), []float64{c.Moving, c.Waiting}})
	}
	return rows("Costliest collectives", []series{moving, waiting}, bars)
}

func (s *Summary) latePlot() *plot {
	var bars []bar
	for _, l := range top(s.Late, mostRows) {
		bars = append(bars, bar{l.String(), []float64{l.Seconds}})
	}
	p := rows("Late ranks", []series{waiting}, bars)
	p.Note = "How long the job waited for each, as a mean over its ranks."
	if left := len(s.Late) - mostRows; left > 0 {
		p.Note += " Left out: " + count(left, "more late rank") + "."
	}
	return p
}

func (s *Summary) meanBar(label string) bar {
	b := bar{label, make([]float64, len(classSeries()))}
	for _, r := range s.ranks {
		for i, seconds := range classTimes(r) {
			b.times[i] += seconds / float64(s.Ranks)
		}
	}
	return b
}

func (r *Report) comparisonSection() section {
	c := r.Comparison
	var bars []bar
	for _, row := range top(c.Collectives, mostRows/2) {
		bars = append(bars,
			bar{callName(row.Name, row.Bytes) + ", before", []float64{row.Moving.Before, max(0, row.Before-row.Moving.Before)}},
			bar{"after", []float64{row.Moving.After, max(0, row.After-row.Moving.After)}})
	}
	runs := []bar{r.Profiles[0].meanBar("before"), r.Profiles[1].meanBar("after")}
	return section{Title: "Before and after", Warnings: c.Warnings, Lines: []string{c.verdict()}, Figures: []figure{
		{rows("The run", classSeries(), runs), new(c.classTable())},
		{rows("Collectives by size", []series{moving, waiting}, bars), new(c.collectiveTable(mostRows))},
	}}
}
