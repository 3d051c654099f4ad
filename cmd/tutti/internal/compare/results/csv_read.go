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

// csvHeader finds the line of column names, behind a spreadsheet's hint, and the separator that follows one of them.
var csvHeader = regexp.MustCompile(`(?i)\A\s*(?:"?sep=."?\s*)?((?:[^\n#]*[,;\t])? *"?(?:op|bytes)"? *([,;\t]))`)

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
	at := csvHeader.FindStringSubmatchIndex(text)
	records, skipped := csv.NewReader(strings.NewReader(text[at[2]:])), strings.Count(text[:at[2]], "\n")
	records.Comma, records.FieldsPerRecord = rune(text[at[4]]), -1
	var r csvReader
	for {
		record, err := records.Read()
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
	if err := check(next.Result); err != nil {
		return fmt.Errorf("the row %w", err)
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
	case *int: // 1.68E+07 has lost digits, and 1,024 may be either of two numbers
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
