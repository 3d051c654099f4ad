package results

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/internal/config"
)

var csvHeader = regexp.MustCompile(`(?im)^((?:[^\n#]*[,;\t])? *"?(?:op|bytes)"? *([,;\t]))`)

// findCSVHeader returns the places of the line of column names, which may come below a title or a spreadsheet's hint,
// and of the separator that follows one of them.
func findCSVHeader(text string) []int {
	const within = 16 << 10
	return csvHeader.FindStringSubmatchIndex(text[:min(len(text), within)])
}

// truths has the words of spreadsheets in several languages.
var truths = map[string]bool{
	"true": true, "wahr": true, "vrai": true, "verdadero": true, "verdadeiro": true, "vero": true, "waar": true, "1": true,
	"false": false, "falsch": false, "faux": false, "falso": false, "onwaar": false, "0": false,
}

// A csvReader reads what [WriteCSV] wrote, also after a spreadsheet has saved it.
type csvReader struct {
	names   []string
	places  map[string]int
	decimal string // the mark that the file has used so far
	shared  shared
	results []bench.Result
}

func parseCSV(path, text string) (*bench.Report, error) {
	at := findCSVHeader(text)
	source := &io.LimitedReader{R: strings.NewReader(text[at[2]:])}
	records, skipped := csv.NewReader(source), strings.Count(text[:at[2]], "\n")
	records.Comma, records.FieldsPerRecord = rune(text[at[4]]), -1
	var r csvReader
	for {
		source.N = longestRow
		record, err := records.Read()
		if source.N == 0 {
			return nil, fmt.Errorf("%s:%d: the row is over the limit of 1 MiB; mend or remove it", path, lineAt(text, at[2]+int(records.InputOffset())))
		}
		if errors.Is(err, io.EOF) {
			return &bench.Report{
				Version: config.ResultsVersion, Warm: r.shared.warm, Alloc: r.shared.alloc, Skew: time.Duration(r.shared.skew), Results: r.results,
			}, nil
		}
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, fmt.Errorf("%s:%d: %w; the file is cut short or was edited", path, skipped+syntax.Line, syntax.Err)
		}
		if err := r.read(record); err != nil {
			line, _ := records.FieldPos(0)
			return nil, fmt.Errorf("%s:%d: %w", path, skipped+line, err)
		}
	}
}

func (r *csvReader) read(record []string) error {
	for i := range record {
		record[i] = strings.TrimSpace(record[i])
	}
	isName := func(field string) bool { return strings.EqualFold(field, "microseconds") }
	switch {
	case strings.Join(record, "") == "":
		return nil
	case r.names == nil || slices.ContainsFunc(record, isName): // files may have been joined
		return r.readHeader(record)
	case len(record) < len(r.names) || strings.Join(record[len(r.names):], "") != "":
		return fmt.Errorf("the row has %d fields, and the header %d; mend or remove it", len(record), len(r.names))
	}
	next := row{shared: shared{version: config.ResultsVersion}}
	for _, c := range next.columns() {
		i, found := r.places[c.name]
		if found && (record[i] != "" || slices.Contains(neededColumns, c.name)) && !r.set(c.value, record[i]) {
			return fmt.Errorf("%.40q is no value for %s; save numbers in full, with one kind of decimal mark and none for thousands", record[i], c.name)
		}
	}
	return r.add(next)
}

var neededColumns = []string{"op", "bytes", "ranks", "microseconds"}

func (r *csvReader) readHeader(record []string) error {
	for record[len(record)-1] == "" {
		record = record[:len(record)-1]
	}
	r.names, r.places = record, map[string]int{}
	for i, name := range record {
		if _, twice := r.places[strings.ToLower(name)]; twice && name != "" {
			return fmt.Errorf("two columns are called %.40q; remove one", name)
		}
		r.places[strings.ToLower(name)] = i
	}
	for _, name := range neededColumns {
		if _, found := r.places[name]; !found {
			return fmt.Errorf("no column is called %s; keep the names that tutti bench wrote", name)
		}
	}
	return nil
}

func (r *csvReader) add(next row) error {
	switch {
	case next.version != config.ResultsVersion:
		return fmt.Errorf("the row has version %d of the format, and this program reads version %d; use the tutti that wrote it",
			next.version, config.ResultsVersion)
	case r.results != nil && next.shared != r.shared:
		return errors.New("the row differs from those above in warm, alloc or skew_ns; keep such runs in files of their own")
	case next.overlap.Computing != "":
		next.Overlap = &next.overlap
	}
	if next.Samples == nil {
		next.Samples = []float64{next.Microseconds}
	}
	if err := check(next.Result, len(r.results)+1); err != nil {
		return fmt.Errorf("the row %w", err)
	}
	if next.AlgorithmBandwidth == 0 || next.BusBandwidth == 0 { // their columns may have been removed
		derived := bench.Summarize(next.Cell, []float64{next.Microseconds})
		next.AlgorithmBandwidth, next.BusBandwidth = derived.AlgorithmBandwidth, derived.BusBandwidth
	}
	r.shared, r.results = next.shared, append(r.results, next.Result)
	return nil
}

// set reports whether the field is a value of the column's kind.
func (r *csvReader) set(value any, field string) (ok bool) {
	var err error
	switch v := value.(type) {
	case *string:
		if *v = field; field != "" && field[0] == '\'' && strings.IndexAny(strings.TrimSpace(field[1:]), formulaSigns) == 0 {
			*v = field[1:]
		}
	case *int: // 1.68E+07 has lost digits, and 1,000 may be either of two numbers, but 8.00 is 8
		if i := strings.IndexAny(field, ".,"); i >= 0 && (field[i+1:] == "0" || field[i+1:] == "00") {
			field = field[:i]
		}
		*v, err = strconv.Atoi(field)
	case *bool:
		*v, ok = truths[strings.ToLower(field)]
		return ok
	case optional:
		return r.set((*float64)(v), field)
	case *float64:
		if i := strings.IndexAny(field, ".,"); i >= 0 {
			if r.decimal = cmp.Or(r.decimal, field[i:i+1]); r.decimal != field[i:i+1] {
				return false
			}
		}
		*v, err = strconv.ParseFloat(strings.Replace(field, ",", ".", 1), 64)
	case *[]float64:
		return setList(v, field)
	case *[]int:
		return setList(v, field)
	}
	return err == nil
}

func setList[T any](list *[]T, field string) bool {
	for word := range strings.FieldsSeq(strings.Trim(field, "[]")) {
		var value T
		if !new(csvReader).set(&value, word) {
			return false
		}
		*list = append(*list, value)
	}
	return true
}
