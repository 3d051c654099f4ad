package compare

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
)

// mark starts the lines of a job's output that carry a record. Libraries and launchers print there too.
const mark = "tutti-bench "

// Emit writes a record for a [Feed] to find.
func Emit(w io.Writer, record any) error {
	text, err := json.Marshal(record)
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", mark, text)
	}
	return err
}

// A Feed is the standard output of a job. It picks out the records as they come.
type Feed[T any] struct {
	Record func(T)
	Rest   io.Writer // gets the other lines
	line   []byte
}

func (f *Feed[T]) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		if f.line = append(f.line, part...); part[len(part)-1] != '\n' {
			break
		}
		var record T
		// A launcher may tag lines with their rank.
		if _, text, marked := bytes.Cut(f.line, []byte(mark)); marked && json.Unmarshal(text, &record) == nil {
			f.Record(record)
		} else if _, err := f.Rest.Write(f.line); err != nil {
			return 0, err
		}
		f.line = f.line[:0]
	}
	return len(p), nil
}
