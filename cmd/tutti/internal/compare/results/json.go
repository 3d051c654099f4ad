package results

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/internal/config"
)

// WriteJSON writes the file that [Read] reads.
func WriteJSON(w io.Writer, report *bench.Report) error {
	type partial struct { // leaves out what was not measured
		bench.Result
		Low  float64 `json:"low,omitempty"`
		High float64 `json:"high,omitempty"`
		Min  float64 `json:"min,omitempty"`
		P90  float64 `json:"p90,omitempty"`
		P99  float64 `json:"p99,omitempty"`
		Max  float64 `json:"max,omitempty"`
	}
	results := make([]any, len(report.Results))
	for i, r := range report.Results {
		if results[i] = r; r.P90 == 0 {
			results[i] = partial{r, r.Low, r.High, r.Min, r.P90, r.P99, r.Max}
		}
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(struct {
		*bench.Report
		Results []any `json:"results"`
	}{report, results})
}

func parseJSON(path, text string) (*bench.Report, error) {
	// Counting is far quicker than decoding. Inside a string the quotes would be escaped.
	if strings.Count(text, `"microseconds"`) > mostResults {
		return nil, fmt.Errorf("%s %w", path, errTooMany)
	}
	// The version comes first, since another one may mean anything by the rest.
	var head struct{ Version int }
	if err := decode(path, text, 0, &head); err != nil {
		return nil, err
	}
	if head.Version != config.ResultsVersion {
		return nil, fmt.Errorf("%s has version %d of the format, and this program reads version %d; use the tutti that wrote it",
			path, head.Version, config.ResultsVersion)
	}
	var file struct {
		bench.Report
		Results json.RawMessage `json:"results"`
	}
	if err := decode(path, text, 0, &file); err != nil {
		return nil, err
	}
	// One at a time, since an empty result would take a hundred times its text.
	start, list := strings.Index(text, string(file.Results)), json.NewDecoder(bytes.NewReader(file.Results))
	for opening, _ := list.Token(); opening == json.Delim('[') && list.More(); {
		var raw json.RawMessage
		_ = list.Decode(&raw) // the syntax has been checked
		end := start + int(list.InputOffset())
		r, err := parseResult(path, text[:end], end-len(raw), len(file.Report.Results)+1)
		if err != nil {
			return nil, err
		}
		file.Report.Results = append(file.Report.Results, r)
	}
	return &file.Report, nil
}

func parseResult(path, text string, from, number int) (r bench.Result, err error) {
	// To the decoder a null is as good as 0.
	var given struct {
		Bytes, Microseconds *float64
		Samples             []*float64
	}
	if err := cmp.Or(decode(path, text, from, &r), decode(path, text, from, &given)); err != nil {
		return r, err
	}
	if err = check(r, number); err == nil && (given.Bytes == nil || given.Microseconds == nil || slices.Contains(given.Samples, nil)) {
		err = errors.New("has no number for its bytes, its microseconds or a sample; remove it if it was not measured")
	}
	if err != nil {
		return r, fmt.Errorf("%s:%d: result %d %w", path, lineAt(text, from), number, err)
	}
	return r, nil
}

// decode reads the value that fills the text from an offset on.
func decode(path, text string, from int, into any) error {
	err := json.Unmarshal([]byte(text[from:]), into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%s:%d: %w; the file is cut short or was edited", path, lineAt(text, from+int(syntax.Offset)), err)
	}
	if kind, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s:%d: %.40s cannot be %.40s; it takes %v",
			path, lineAt(text, from+int(kind.Offset)), cmp.Or(strings.TrimPrefix(kind.Field, "Cell."), "a result"), kind.Value, kind.Type)
	}
	if err != nil {
		return fmt.Errorf("%s: %.160s", path, err.Error())
	}
	return nil
}
