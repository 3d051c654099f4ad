package chart

import (
	"math"
	"slices"
	"strconv"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/cmd/tutti/internal/compare/results"
)

// mostLines is the number of set-ups whose lines the eye can still tell apart. More get heat maps.
const mostLines = 7

// heatMap has a row for each of the group's set-ups, and a column for each size or number of ranks.
func (g group) heatMap() HeatMap {
	const darkestAt = 4
	m := HeatMap{
		Title: g.title(), Caption: "µs; the palest is a column's fastest, the darkest 4× slower or more",
		Rows: results.Setups(&bench.Report{Results: g.results}),
	}
	cells := results.GroupBy(g.results, g.x)
	slices.SortFunc(cells, func(a, b []bench.Result) int { return int(g.x(a[0]) - g.x(b[0])) })
	for column, cell := range cells {
		if m.Columns = append(m.Columns, sizeLabel(cell[0].Bytes)); g.byRanks {
			m.Columns[column] = strconv.Itoa(cell[0].Ranks) + " ranks"
		}
		fastest := math.Inf(1)
		for _, r := range cell {
			fastest = min(fastest, max(r.Microseconds, shortest))
		}
		for _, r := range cell {
			heat := math.Log(max(r.Microseconds, shortest)/fastest) / math.Log(darkestAt)
			m.Tiles = append(m.Tiles, Tile{slices.Index(m.Rows, r.Setup), column, results.Figure(r.Microseconds), heat})
		}
	}
	return m
}
