package launch

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
)

// output merges what the ranks write into the job's stdout and stderr.
type output struct {
	stdout, stderr *sink // one sink if both lead to the same place
	tagged         bool
	streams        []*stream
	relays         sync.WaitGroup
}

func newOutput(stdout, stderr io.Writer, tagged bool) *output {
	o := &output{stdout: &sink{w: stdout}, stderr: &sink{w: stderr}, tagged: tagged}
	if stdout == stderr || os.SameFile(infoOf(stdout), infoOf(stderr)) {
		o.stderr = o.stdout
	}
	return o
}

// infoOf returns nil for what is not a file.
func infoOf(w io.Writer) os.FileInfo {
	file, _ := w.(*os.File)
	info, _ := file.Stat()
	return info
}

// connect returns the files for the output of a rank, or of the host whose first rank it is, for the caller to close.
// Where they lead to the same place they are one pipe, which keeps the rank's messages in their order.
func (o *output) connect(rank int) (stdout, stderr *os.File, err error) {
	if stdout, err = o.pipeTo(o.stdout, rank); err != nil || o.stderr == o.stdout {
		return stdout, stdout, err
	}
	if stderr, err = o.pipeTo(o.stderr, rank); err != nil {
		stdout.Close()
		return nil, nil, err
	}
	return stdout, stderr, nil
}

func (o *output) pipeTo(dst *sink, rank int) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	// Only rank 0 has a stdin, so no other has a question to ask.
	s := &stream{pipe: r, sink: dst, mayPrompt: rank == 0}
	if o.tagged {
		s.tag = fmt.Sprintf("[%d] ", rank)
	}
	o.streams = append(o.streams, s)
	o.relays.Go(s.relay)
	return w, nil
}

// close delivers what the pipes hold, and then the launcher's own messages.
func (o *output) close(summary failureSummary) {
	for _, s := range o.streams {
		s.stop()
	}
	o.relays.Wait()
	messages := summary.reasons
	if err := o.lost(); err != nil {
		messages = append(messages, fmt.Sprintf("the job's output is incomplete: %v", err))
	} else if summary.status == 0 && summary.success != "" {
		messages = append(messages, summary.success)
	}
	for _, message := range messages {
		o.stderr.write(&source{}, []byte("tutti: "+message+"\n"))
	}
	if o.tagged {
		o.stdout.write(&source{}, nil)
		o.stderr.write(&source{}, nil)
	}
}

// failure returns an error that writing has met.
func (o *output) failure() error { return cmp.Or(o.stdout.failure(), o.stderr.failure()) }

// lost is like failure, but a reader that has left, as head does, wanted no more.
func (o *output) lost() error {
	if err := o.failure(); !errors.Is(err, syscall.EPIPE) {
		return err
	}
	return nil
}

// A source is somebody whose lines are kept apart from those of others.
type source struct {
	tag    string // put before each line
	binary bool   // it has written a zero byte, and has no tag: a newline added to its data would be damage
}

// A sink is one destination of output.
type sink struct {
	w   io.Writer
	err atomic.Pointer[error] // the first; nothing is written after it

	turn    sync.Mutex // held to write, and guards the rest
	midLine *source    // whose line is unfinished, if anybody's
	scratch []byte
}

// write starts a new line first, if another source has left one unfinished.
func (k *sink) write(from *source, text []byte) {
	out := k.scratch[:0]
	if k.midLine != nil && k.midLine != from {
		if !k.midLine.binary {
			out = append(out, '\n')
		}
		k.midLine = nil
	}
	for line := range bytes.Lines(text) {
		if k.midLine == nil {
			out = append(out, from.tag...)
		}
		out = append(out, line...)
		if k.midLine = from; line[len(line)-1] == '\n' {
			k.midLine = nil
		}
	}
	from.binary = from.binary || from.tag == "" && bytes.IndexByte(text, 0) >= 0
	k.scratch = out
	if len(out) > 0 && k.failure() == nil {
		if _, err := k.w.Write(out); err != nil {
			k.err.Store(&err)
		}
	}
}

func (k *sink) failure() error {
	if err := k.err.Load(); err != nil {
		return *err
	}
	return nil
}
