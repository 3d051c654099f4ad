package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti/bench"
)

// A progressBar keeps one line of a terminal up to date. Anywhere else it writes nothing.
type progressBar struct {
	terminal io.Writer
	columns  int
	began    time.Time
}

const eraseLine = "\r\x1b[K"

func newProgressBar(w io.Writer) *progressBar {
	if file, ok := w.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		if size, err := unix.IoctlGetWinsize(int(file.Fd()), unix.TIOCGWINSZ); err == nil {
			return &progressBar{w, max(int(size.Col), 40), time.Now()}
		}
	}
	return &progressBar{terminal: io.Discard, columns: 1}
}

func (p *progressBar) show(done, total int, last bench.Result) {
	const width = 16
	filled := min(width, width*done/total)
	left := time.Since(p.began) / time.Duration(done) * time.Duration(total-done)
	fmt.Fprintf(p.terminal, "%s%.*s", eraseLine, p.columns-1, fmt.Sprintf("[%s%s] %d/%d, %v left: %s, %v",
		strings.Repeat("#", filled), strings.Repeat(".", width-filled), done, total, left.Round(time.Second), last.Setup, last.Cell))
}

func (p *progressBar) clear() { fmt.Fprint(p.terminal, eraseLine) }
