package results

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Table is text in columns, for people.
type Table struct {
	Header []string
	Rows   [][]string
	Labels int // how many of the first columns are words, and not figures
	Notes  []string
}

// Text lays the table out for a terminal.
func (t Table) Text() string {
	var b strings.Builder
	for _, row := range t.padded(Printable) {
		fmt.Fprintln(&b, strings.TrimRight(strings.Join(row, "  "), " "))
	}
	return b.String() + t.notes(Printable)
}

// Markdown lays the table out for a page of documentation.
func (t Table) Markdown() string {
	var b strings.Builder
	for i, row := range t.padded(escapeMarkdown) {
		if fmt.Fprintf(&b, "| %s |\n", strings.Join(row, " | ")); i == 0 {
			fmt.Fprintf(&b, "%s%s|\n", strings.Repeat("|---", t.Labels), strings.Repeat("|--:", len(row)-t.Labels))
		}
	}
	return b.String() + t.notes(escapeMarkdown)
}

func (t Table) notes(escape func(string) string) string {
	if len(t.Notes) == 0 {
		return ""
	}
	lines := []string{""}
	for _, note := range t.Notes {
		lines = append(lines, escape(note))
	}
	return strings.Join(lines, "\n") + "\n"
}

// Text beyond widestColumn overflows, so that one long name does not lengthen every row.
const widestColumn = 60

func (t Table) padded(escape func(string) string) (rows [][]string) {
	widths := make([]int, len(t.Header))
	for _, row := range append([][]string{t.Header}, t.Rows...) {
		escaped := make([]string, len(row))
		for i, text := range row {
			escaped[i] = escape(text)
			if width := utf8.RuneCountInString(escaped[i]); width <= widestColumn {
				widths[i] = max(widths[i], width)
			}
		}
		rows = append(rows, escaped)
	}
	for _, row := range rows {
		for i, text := range row {
			padding := strings.Repeat(" ", max(0, widths[i]-utf8.RuneCountInString(text)))
			if row[i] = padding + text; i < t.Labels {
				row[i] = text + padding
			}
		}
	}
	return rows
}

// Printable replaces what a terminal would obey, or an XML parser refuse, in text that came from a file.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return '?'
	}, text)
}

var markdownEscapes = strings.NewReplacer(`\`, `\\`, "|", `\|`, "<", `\<`, "[", `\[`, "*", `\*`, "`", "\\`", "&", `\&`)

func escapeMarkdown(text string) string { return markdownEscapes.Replace(Printable(text)) }
