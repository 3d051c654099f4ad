package report

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/engine/profile"
)

// A Site is a place in a program, with all that could be found out about it.
type Site profile.Place

func (s *Site) String() string {
	function := clipTo(path.Base(s.Function), 28) // Go's begin with their package's path
	switch line := fmt.Sprintf("%s:%d", clipTo(path.Base(s.File), 28), s.Line); {
	case s.File != "" && s.Function != "":
		return function + " " + line
	case s.File != "":
		return line
	case s.Function != "":
		return function
	}
	return fmt.Sprintf("%s+%#x", clipTo(path.Base(s.Object), 28), s.Offset)
}

// A locator reads each object once, and looks each place up once.
type locator struct {
	objects map[string]object
	sites   map[profile.Place]*Site
}

func newLocator() *locator { return &locator{map[string]object{}, map[profile.Place]*Site{}} }

func (l *locator) locate(place profile.Place) *Site {
	if l.sites[place] != nil {
		return l.sites[place]
	}
	s := Site(place)
	if info, err := os.Stat(s.Object); err == nil && info.Mode().IsRegular() && info.ModTime().Unix() == s.Modified {
		if _, known := l.objects[s.Object]; !known {
			l.objects[s.Object] = readObject(s.Object)
		}
		l.objects[s.Object].describe(&s)
	}
	s.Function, s.File, s.Object = printable(s.Function), printable(s.File), printable(s.Object)
	l.sites[place] = &s
	return &s
}

// An object is what a program or a library says of its own code, which may be nothing.
type object struct {
	symbols []elf.Symbol
	debug   *dwarf.Data
}

func readObject(name string) (o object) {
	file, err := elf.Open(name)
	if err != nil {
		return o
	}
	defer file.Close()
	o.symbols, _ = file.Symbols()
	o.debug, _ = file.DWARF()
	return o
}

func (o object) describe(s *Site) {
	for _, symbol := range o.symbols {
		if elf.ST_TYPE(symbol.Info) == elf.STT_FUNC && s.Offset >= symbol.Value && s.Offset-symbol.Value < symbol.Size {
			s.Function, _, _ = strings.Cut(symbol.Name, ".") // a compiler's copy is named as in solve.constprop.0
		}
	}
	if o.debug == nil {
		return
	}
	entries := o.debug.Reader()
	unit, err := entries.SeekPC(s.Offset)
	if err != nil {
		return
	}
	s.Function = cmp.Or(o.innermost(entries, s.Offset), s.Function)
	if file, line := o.line(unit, s.Offset); line > 0 {
		s.File, s.Line = file, line
	}
}

// line scans the whole table, since LineReader.SeekPC takes it to be sorted, which an optimizer's is not.
func (o object) line(unit *dwarf.Entry, address uint64) (file string, line int) {
	table, _ := o.debug.LineReader(unit)
	var at, next dwarf.LineEntry
	for ; table != nil && table.Next(&next) == nil; at = next {
		if at.File != nil && !at.EndSequence && at.Address <= address && address < next.Address {
			return at.File.Name, at.Line
		}
	}
	return "", 0
}

// innermost names the function that the line is in, even if that was inlined. It reads to the end of the unit.
func (o object) innermost(entries *dwarf.Reader, address uint64) (name string) {
	for {
		entry, _ := entries.Next()
		if entry == nil || entry.Tag == dwarf.TagCompileUnit {
			return name
		}
		if entry.Tag != dwarf.TagSubprogram && entry.Tag != dwarf.TagInlinedSubroutine {
			continue
		}
		ranges, _ := o.debug.Ranges(entry)
		if slices.ContainsFunc(ranges, func(r [2]uint64) bool { return r[0] <= address && address < r[1] }) {
			name = o.nameOf(entry)
		}
	}
}

// nameOf follows an inlined copy to its function, and a method to its declaration.
func (o object) nameOf(entry *dwarf.Entry) string {
	const mostLinks = 4
	entries := o.debug.Reader()
	for i := 0; entry != nil && i < mostLinks; i++ {
		if name, ok := entry.Val(dwarf.AttrName).(string); ok {
			return name
		}
		link, ok := entry.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
		if !ok {
			link, _ = entry.Val(dwarf.AttrSpecification).(dwarf.Offset)
		}
		if link == 0 {
			break
		}
		entries.Seek(link)
		entry, _ = entries.Next()
	}
	return ""
}
