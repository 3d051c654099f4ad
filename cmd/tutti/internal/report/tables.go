package report

import (
	"fmt"

	"github.com/tutti/tutti/cmd/tutti/internal/compare/results"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/engine/profile"
)

func top[T any](list []T, most int) []T { return list[:min(len(list), most)] }

func leftOut(rows, most int) []string {
	if rows <= most {
		return nil
	}
	return []string{fmt.Sprintf("Left out: %s, which --format json has.", count(rows-most, "cheaper row"))}
}

func (s *Summary) classTable() results.Table {
	t := results.Table{Header: []string{"mean over ranks", "time", "share"}, Labels: 1}
	for _, c := range s.Classes {
		row := []string{className(c.Name), duration(c.Seconds), percent(c.Share)}
		if s.OnlyCollectives && c.Name != computing && c.Name != profile.Collectives {
			row[1], row[2] = "not seen", ""
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func (s *Summary) collectiveTable(most int) results.Table {
	if len(s.Collectives) == 0 {
		return results.Table{Notes: []string{"The program made no collective call."}}
	}
	t := results.Table{
		Header: []string{"collective", "communicator", "run by", "site", "calls", "time", "moving", "waiting", "most for"},
		Labels: 4, Notes: leftOut(len(s.Collectives), most),
	}
	for _, c := range top(s.Collectives, most) {
		runBy, site, late := "Tutti", "", ""
		if c.PassedFor != "" {
			runBy = "host: " + clipTo(c.PassedFor, 20)
		}
		if c.Site != nil {
			site = c.Site.String()
		}
		if c.Late != nil {
			late = fmt.Sprintf("rank %d (%.0f%%)", c.Late.Rank, 100*c.Late.Share)
		}
		t.Rows = append(t.Rows, []string{
			callName(c.Name, c.Bytes), clipTo(c.Communicator, 20), runBy, site,
			number(c.Calls), duration(c.Seconds), duration(c.Moving), duration(c.Waiting), late,
		})
	}
	return t
}

func callName(name string, bytes int) string {
	if name = clipTo(name, 24); bytes == 0 {
		return name
	}
	return name + " " + config.FormatSize(bytes)
}

func (c Change) cells(label string) []string {
	saved := ""
	if c.Before > 0 {
		saved = percent(share(c.Saved, c.Before))
	}
	return []string{label, duration(c.Before), duration(c.After), duration(c.Saved), saved}
}

func (c *Comparison) classTable() results.Table {
	t := results.Table{Header: []string{"mean over ranks", "before", "after", "saved", "of before"}, Labels: 1, Rows: [][]string{c.Run.cells("run")}}
	for _, class := range c.Classes {
		t.Rows = append(t.Rows, class.cells(className(class.Name)))
	}
	return t
}

func (c *Comparison) collectiveTable(most int) results.Table {
	if len(c.Collectives) == 0 {
		return results.Table{Notes: []string{"Neither run made a collective call."}}
	}
	t := results.Table{
		Header: []string{"collective", "before", "after", "saved", "of before", "moving before", "moving after"},
		Labels: 1, Notes: leftOut(len(c.Collectives), most),
	}
	for _, row := range top(c.Collectives, most) {
		t.Rows = append(t.Rows, append(row.cells(callName(row.Name, row.Bytes)), duration(row.Moving.Before), duration(row.Moving.After)))
	}
	return t
}
