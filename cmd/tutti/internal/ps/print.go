package ps

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"text/tabwriter"
	"time"
)

// formatVersion rises when a field of the JSON goes or changes its meaning.
const formatVersion = 1

// WriteJSON writes one object, on one line.
func WriteJSON(w io.Writer, jobs []Job) error {
	return json.NewEncoder(w).Encode(struct {
		Version int   `json:"version"`
		Jobs    []Job `json:"jobs"`
	}{formatVersion, append([]Job{}, jobs...)})
}

// WriteTable writes the jobs for people.
func WriteTable(w io.Writer, jobs []Job) error {
	var b bytes.Buffer
	if len(jobs) == 0 {
		b.WriteString("No job that this user may see is running. One that is still starting does not show.\n")
	}
	for i, job := range jobs {
		if i > 0 {
			b.WriteString("\n")
		}
		fmt.Fprintf(&b, "%q: %d of %d ranks, running for %v\n", job.Command, len(job.Ranks), job.Size, span(job.Seconds))
		onHosts := func(text string) string {
			return map[bool]string{true: text + "\t"}[job.Nodes > 1 || len(job.Ranks) < job.Size]
		}
		table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "RANK\t"+onHosts("HOST")+"PID\tWAITED\tSHARE\tNOW")
		for _, r := range job.Ranks {
			now, pid := r.State, strconv.Itoa(r.PID)
			switch r.State {
			case "waiting":
				now = fmt.Sprintf("has waited %v for %s", span(r.Waiting), r.For)
			case "running":
				now = "running, or waiting outside Tutti"
			}
			if r.PID == 0 {
				pid = "-"
			}
			if r.Straggler != "" {
				now += " (straggler: " + r.Straggler + ")"
			}
			fmt.Fprintf(table, "%d\t%s%s\t%v\t%.0f%%\t%s\n", r.Rank, onHosts(r.Host), pid, span(r.Waited), min(100, 100*r.Waited/job.Seconds), now)
		}
		_ = table.Flush() // into a buffer
		b.WriteString(job.advice())
	}
	_, err := b.WriteTo(w)
	return err
}

func span(seconds float64) time.Duration {
	d := time.Duration(seconds * float64(time.Second))
	if d > time.Minute {
		return d.Round(time.Second)
	}
	return d.Round(10 * time.Millisecond)
}
